"""Write the reference part of three pages from the code's help texts and docstrings: `make references`."""

import ast
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

import workup
from workup import sklearn
from workup.cli.main import app
from workup.learners.catalogue import LEARNERS
from workup.study import settings

MARK = "<!-- `make references` writes the rest of this page from the code. -->"

_TABLES = {
    "Keys at the top": settings.Study,
    "`[variables.NAME]`": settings.VariableSettings,
    "`[tests.NAME]`": settings.TestSettings,
    "`[validation]`": settings.ValidationSettings,
    "`[model]`": settings.ModelSettings,
}
_METHODS = {
    workup.Result: ("save", "summary", "report", "to_dict"),
    workup.Model: ("predict", "explain", "next_tests", "save"),
    workup.Check: ("write",),
}
_TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "`true` or `false`"}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to", "exclusiveMaximum": "below"}


def _described(text: str | None, what: str) -> str:
    if not text:
        raise LookupError(f"{what} has no description. Give it a help text or a docstring.")
    return " ".join(text.split())


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, *rows)]
    return "\n".join(
        [f"| {lines[0]} |", "|---" * len(headings) + "|", *(f"| {line} |" for line in lines[1:])]
    )


def commands(group: Any = None, name: str = "workup") -> dict[str, Any]:
    """Each command by its whole name, such as "workup rules check"."""
    found = {}
    for word, command in (group or typer.main.get_command(app)).commands.items():
        whole = f"{name} {word}"
        found |= commands(command, whole) if hasattr(command, "commands") else {whole: command}
    return found


def _written(parameter: Any, command: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.name.upper() + "..." * (parameter.nargs != 1)
    written = parameter.get_help_record(typer.Context(command))[0]
    written = re.sub(r"<(int|float).*>", "NUMBER", written).replace("<str>", "TEXT")
    return re.sub(r"<(.*)>", r"\1", written)


def _meaning(parameter: Any, name: str) -> str:
    meaning = _described(parameter.help, f"{parameter.opts[0]} of {name}")
    has_default = parameter.default and parameter.show_default and parameter.default is not True
    return meaning + f" The default is `{parameter.default}`." * bool(has_default)


def command_line() -> Iterator[str]:
    shared: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, command in commands().items():
        usage, rows, panels = [name], [], {}
        for parameter in command.params:
            written, meaning = _written(parameter, command), _meaning(parameter, name)
            if parameter.required:
                usage.append(written)
            elif parameter.param_type_name == "argument":
                usage.append(f"[{written}]")
            if panel := parameter.rich_help_panel:
                shared[panel][f"`{written}`", meaning].append(name.removeprefix("workup "))
                panels[f"[{panel}](#{panel.lower()})"] = None
            else:
                rows.append([f"`{written}`", meaning])
        yield f"## `{name}`"
        yield f"`{' '.join(usage)}`"
        yield _described(command.help, name)
        yield _table(["Give", "Meaning"], rows)
        if panels:
            yield f"Its other flags are under {', '.join(panels)}."
    yield "## Shared flags"
    for panel, flags in shared.items():
        yield f"### {panel}"
        yield _table(["Flag", "Meaning", "Of"], ([*flag, ", ".join(names)] for flag, names in flags.items()))


def _docstrings(section: type[BaseModel]) -> dict[str, str]:
    """The strings that follow its fields. pydantic could keep them, but would read the source at every start."""
    found = {}
    for base in reversed(section.__mro__[: section.__mro__.index(BaseModel)]):
        for field, after in pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            match field, after:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = text
    return found


def _values(schema: dict[str, Any]) -> str:
    """A JSON Schema in words."""
    if "anyOf" in schema:
        return ", or ".join(_values(one) for one in schema["anyOf"] if one.get("type") != "null")
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{choice}`" for choice in choices)
    if schema.get("type") == "array":
        return f"list of {_values(schema['items'])}" if "enum" in schema["items"] else "list"
    if schema.get("type") not in _TYPES:
        return "table"
    # A bound of billions is the machine's, and tells a reader nothing.
    bounds = [f"{word} {schema[key]:,}" for key, word in _BOUNDS.items() if schema.get(key, 2**31) < 2**31]
    return " ".join([_TYPES[schema["type"]], ", ".join(bounds)]).strip()


def _keys(section: type[BaseModel], but: Iterable[str] = ()) -> str:
    docstrings, rows = _docstrings(section), []
    for key, schema in sorted(section.model_json_schema()["properties"].items()):
        text = section.model_fields[key].description or docstrings.get(key)
        default = schema.get("default")
        shown = "" if default in (None, "", []) or isinstance(default, dict) else f"`{json.dumps(default)}`"
        if key not in but:
            rows.append([f"`{key}`", _described(text, f"{section.__name__}.{key}"), _values(schema), shown])
    return _table(["Key", "Meaning", "Values", "Default"], rows)


def study_file() -> Iterator[str]:
    for title, section in _TABLES.items():
        yield f"## {title}"
        yield _keys(section)
    for name, learner in LEARNERS.items():
        yield f"### `{name}`"
        parent = next((other for other, base in LEARNERS.items() if base is learner.__base__), None)
        if parent:
            yield f"The settings of [`{parent}`](#{parent}), and:"
        yield _keys(learner, but=LEARNERS[parent].model_fields if parent else ())


def _documented(name: str, thing: Callable[..., Any]) -> Iterator[str]:
    signature = inspect.signature(thing)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    text, _, parameters = (
        (inspect.getdoc(thing) or "").replace("``", "`").partition("Parameters\n----------\n")
    )
    yield f"### `{name}`"
    yield f"`{name}{inspect.Signature(bare)}`"
    yield from (_described(paragraph, name) for paragraph in text.strip().split("\n\n"))
    if entries := re.findall(r"^(\S.*)\n((?: +.*\n?)+)", parameters, re.MULTILINE):
        yield _table(["Parameter", "Meaning"], ([f"`{key}`", _described(said, key)] for key, said in entries))


def python() -> Iterator[str]:
    yield "## Functions"
    for name in workup.__all__:
        if inspect.isfunction(function := getattr(workup, name)):
            yield from _documented(f"workup.{name}", function)
    yield "## Methods"
    for owner, names in _METHODS.items():
        for name in names:
            yield from _documented(f"{owner.__name__}.{name}", getattr(owner, name))
    yield "## Estimators"
    for name in sklearn.__all__:
        yield from _documented(name, getattr(sklearn, name))


PAGES = {
    Path(__file__).with_name("commands.md"): command_line,
    Path(__file__).with_name("study-file.md"): study_file,
    Path(__file__).with_name("python.md"): python,
}


def fresh(page: Path) -> str:
    head, _ = page.read_text("utf-8").split(MARK)
    return "\n\n".join([head + MARK, *PAGES[page]()]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(fresh(page), "utf-8", newline="\n")
