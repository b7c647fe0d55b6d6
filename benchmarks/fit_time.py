"""The whole-process time of a default `workup fit` on public cohorts, beside that of release 0.1.0."""

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from io import BytesIO
from pathlib import Path

from benchmarks.timing import marked, print_header, print_row

ROOT, RELEASE = Path(__file__).parent.parent, "429ca26"
COHORTS = ("cleveland", "pima", "hungarian_severity", "appendicitis", "efron_diabetes", "gusto")


def seconds(source: Path, arguments: list[str]) -> float:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "workup", "fit", *arguments, "--out", out],
            env=os.environ | {"PYTHONPATH": str(source)},
            capture_output=True,
            check=True,
        )
        return time.perf_counter() - start


def main(folder: Path) -> None:
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True, check=True)
    print_header("Cohort", "Release 0.1.0", "Now", "Times as long", "Target")
    with tempfile.TemporaryDirectory() as released, tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(released, filter="data")
        for cohort in json.loads((folder / "suite.json").read_text(encoding="utf-8")):
            if cohort["name"] not in COHORTS:
                continue
            arguments = [str(folder / f"{cohort['name']}.csv"), "--ignore", "fold"]
            arguments += ["--outcome", cohort["outcome"], "--kind", cohort["kind"]]
            arguments += ["--positive", str(cohort["positive"])] if cohort.get("positive") else []
            then, now = (
                min(seconds(tree / "src", arguments) for _ in range(2)) for tree in (Path(released), ROOT)
            )
            print_row(
                cohort["name"],
                f"{then:.1f} s",
                f"{now:.1f} s",
                marked(f"{now / then:.2f}", now > 1.5 * then),
                "1.5",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
