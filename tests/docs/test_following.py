"""Follow each page from top to bottom, in a folder that holds only the reader's own files."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import tomlkit

import workup
from tests.docs.not_run import is_run
from tests.docs.pages import PAGES, ROOT, snippets
from tests.docs.printed import shows
from tests.docs.terminal import commands_in

_HARMLESS = re.compile(r"(\w+=\$\()?workup |curl http://127\.0\.0\.1:8000/|\w+=/srv/")


class Reader:
    """Has a method for each language of snippet."""

    def __init__(self, terminal, heart_study):
        self._terminal, self._heart_study, self._names, self._made = terminal, heart_study, {}, []

    def follow(self, snippet):
        if snippet.file and snippet.language in ("toml", "rules", "csv"):
            Path(snippet.file).write_text(snippet.text, "utf-8")
        else:
            getattr(self, snippet.language)(snippet.text)

    def sh(self, script):
        for command in filter(is_run, commands_in(script)):
            if command.startswith("make "):
                self.sh(recipe := _recipe(command.split()[1]))
                self._made += commands_in(recipe)
            # The README spells out what its targets have just run.
            elif command not in self._made:
                assert _HARMLESS.match(command), f"{command}: add it to not_run.py, with the reason."
                # Absolute paths are moved into the reader's folder.
                self._terminal.type(re.sub(r"(?<=[ =])/(?=\w)", "root/", command))

    def python(self, code):
        exec(code, self._names)

    def toml(self, part):
        study = tomllib.loads(self._heart_study.read_text("utf-8"))
        del study["rules"]
        for key, value in tomllib.loads(part).items():
            study[key] = study.get(key, {}) | value if isinstance(value, dict) else value
        changed = self._heart_study.with_name("changed.toml")
        changed.write_text(tomlkit.dumps(study), "utf-8")
        assert workup.fit(changed, validation="holdout").metrics

    def rules(self, text):
        Path("snippet.rules").write_text(text, "utf-8")
        self._terminal.type("workup rules check snippet.rules")

    def text(self, shown):
        assert shows(shown, self._terminal.printed), f"{shown}\nis not in\n{self._terminal.printed}"

    json = text

    def ini(self, _):
        """test_deployment.py runs it."""

    nginx = ini


def _recipe(target):
    make = ["make", "--silent", "--dry-run", "--assume-old", ".venv/installed", target]
    return subprocess.check_output(make, cwd=ROOT, encoding="utf-8").replace(".venv/bin/", "")


@pytest.mark.parametrize(
    ("shown", "same"),
    [("AUC  0.84 (79%)\n...\nDone", True), ("AUC 0.91", False), ("Done ... AUC", False), ("Brier", False)],
)
def test_shown_output_is_compared(shown, same):
    assert shows(shown, "Fitted.\nAUC 0.845\n(80%) or so.\nDone") == same


@pytest.mark.manual
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, terminal, heart_study):
    reader = Reader(terminal, heart_study)
    for snippet in snippets(page):
        reader.follow(snippet)
