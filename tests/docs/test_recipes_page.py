import re

import pytest

from tests.docs.pages import ROOT, snippets
from tests.docs.printed import shows
from tests.docs.terminal import commands_in

PAGE = ROOT / "docs/recipes.md"
COMMANDS = list(commands_in(next(snippets(PAGE)).text))
STUDIES = PAGE.read_text("utf-8").split("\n## ")[1:]


@pytest.mark.manual
@pytest.mark.parametrize(
    ("command", "study"), list(zip(COMMANDS, STUDIES, strict=True)), ids=[one.split()[-1] for one in COMMANDS]
)
def test_a_recipe_prints_the_validated_figures_of_its_section(command, study, terminal, shared):
    data = command.split()[2]
    (terminal.folder / data).symlink_to(shared / "data/studies" / data)
    (terminal.folder / "recipes").symlink_to(ROOT / "recipes")
    printed = terminal.type(command)
    figures = re.findall(r"[\d.]+%? \(\S+ to [\d.]+%?", study.replace("−", "-"))
    assert figures and [one for one in figures if not shows(one, printed)] == [], printed
