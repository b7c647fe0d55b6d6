"""Release 0.1.0 kept the rules in a model's file even if its learner had ignored them."""

import json
import zipfile
from pathlib import Path

import pytest

import workup

RELEASE = Path(__file__).parent / "0.1.0"


@pytest.mark.parametrize(("name", "follows"), [("lda", False), ("auto", True), ("kbann", True)])
def test_an_old_model_has_only_rules_that_shaped_it(name, follows, tmp_path):
    with zipfile.ZipFile(RELEASE / f"{name}.workup") as old, zipfile.ZipFile(tmp_path / name, "w") as new:
        members = {member: old.read(member) for member in old.namelist()}
        manifest = json.loads(members["manifest.json"])
        manifest["model"]["rules"] = manifest["model"]["rules"] or "rule A: if age > 60 then disease\n"
        for member, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            new.writestr(member, content)
    assert bool(workup.load(tmp_path / name).rules) == follows
