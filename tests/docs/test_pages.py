"""What can be checked of the manual without running it."""

import re
import shlex
import subprocess
from importlib.util import find_spec

import pytest

from docs import references
from tests.docs.not_run import NOT_RUN
from tests.docs.pages import PAGES, ROOT, anchors, code_spans, links, snippets
from tests.docs.terminal import commands_in

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
FLAGS = {
    name: {"--help", *(flag for one in command.params for flag in (*one.opts, *one.secondary_opts))}
    for name, command in references.commands().items()
}


def _commands(page):
    return [line for one in snippets(page) if one.language == "sh" for line in commands_in(one.text)]


@pytest.mark.parametrize("page", references.PAGES, ids=lambda page: page.name)
def test_the_references_are_fresh_and_describe_everything(page):
    assert page.read_text("utf-8") == references.fresh(page), "Run `make references`."


@every_page
def test_links_lead_somewhere(page):
    for link in links(page):
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


@every_page
def test_the_commands_and_flags_that_are_named_exist(page):
    for line in (*_commands(page), *code_spans(page)):
        flags = set(re.findall(r"(?<!\S)--[a-z][a-z-]*", line))
        if named := re.search(r"(?:^|=\S* |\()(workup(?: (?:rules|token))? [a-z]+)", line):
            assert named[1] in FLAGS and flags <= FLAGS[named[1]], line
        elif line.startswith("--") and page.name != "performance.md":
            assert flags <= set().union(*FLAGS.values()), line


@every_page
def test_the_targets_and_scripts_that_are_named_exist(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    for line in (*_commands(page), *code_spans(page)):
        if line.startswith("make "):
            assert shlex.split(line)[1] in targets, line
        if module := re.search(r"python -m (benchmarks[.a-z_]*)(?!\w)", line):
            assert find_spec(module[1].rstrip(".")), line
        if path := re.match(r"(?:python )?((?:recipes|benchmarks|tests|docs|src)/[\w/.]*)(?!\S)", line):
            assert (ROOT / path[1]).exists(), line


@every_page
def test_shell_snippets_are_well_formed(page):
    assert subprocess.run(["bash", "-n"], input="\n".join(_commands(page)).encode()).returncode == 0


def test_each_excuse_from_running_is_needed():
    every = [command for page in PAGES for command in _commands(page)]
    assert [pattern for pattern in NOT_RUN if not any(re.match(pattern, one) for one in every)] == []
