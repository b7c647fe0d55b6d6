"""Run each command named in docs/performance.md, and put what it prints in place of the tables under it."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "performance.md"
TABLES = re.compile(r"^`((?:python|PEERS) -m benchmarks\.[^`]+)`:\n(?:\n(?:\|.*\n)+)*", re.MULTILINE)


def rewrite(command: str, tables: str) -> None:
    def replaced(found: re.Match[str]) -> str:
        return f"`{command}`:\n\n{tables.strip()}\n" if found[1] == command else found[0]

    PAGE.write_text(TABLES.sub(replaced, PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="DATA: the folder of public cohorts")
    parser.add_argument(
        "--peers", default=os.environ.get("PEERS"), help="PEERS: a Python with CatBoost and AutoGluon"
    )
    parser.add_argument("--only", default="", help="a pattern that the commands must match")
    given, failed = parser.parse_args(), []
    places = {"python": sys.executable, "DATA": given.data, "PEERS": given.peers}
    paths = {"PYTHONPATH": str(ROOT / "src"), "PYTHONUTF8": "1"}
    for command in TABLES.findall(PAGE.read_text(encoding="utf-8")):
        if not re.search(given.only, command):
            continue
        if lacking := [name for name, place in places.items() if name in command and not place]:
            print(f"Kept, for want of {' and '.join(lacking)}: {command}", flush=True)
            continue
        print(command, flush=True)
        words = [
            re.sub("^(python|DATA|PEERS)", lambda name: places[name[0]], word) for word in command.split()
        ]
        run = subprocess.run(
            words, stdout=subprocess.PIPE, encoding="utf-8", cwd=ROOT, env=os.environ | paths
        )
        if run.returncode:
            failed.append(command)
        else:
            rewrite(command, run.stdout)
    for command in failed:
        print(f"Failed, and so kept: {command}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
