"""Workup as a user installs it: into an empty environment, with no extra and none of the tested versions pinned."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[2]


def _run(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def project():
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


@pytest.fixture(scope="session")
def environment(tmp_path_factory, project):
    folder, route = tmp_path_factory.mktemp("installed"), os.environ.get("WORKUP_TEST_ROUTE", "wheel")
    assert route in ("wheel", "git", "oldest")
    if route == "git":
        wanted = [f"git+{ROOT.as_uri()}"]
    else:
        # This builds the wheel from the source archive, so both must be whole.
        _run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
        wanted = list(folder.glob("*.whl"))
    if route == "oldest":
        needs = map(Requirement, project["dependencies"])
        wanted += [f"{one.name}=={s.version}" for one in needs for s in one.specifier if s.operator == ">="]
    environment = folder / "an environment"
    _run(os.environ.get("WORKUP_TEST_PYTHON", sys.executable), "-m", "venv", environment)
    _run(environment / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile", *wanted)
    return environment
