"""Reading a study from its file and flags, and writing it back."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from textwrap import wrap
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.settings import Study, TestSettings, ValidationSettings, VariableSettings, as_list
from workup.tables.cells import cell_text, spelt_out
from workup.tables.names import name_key, suggestion

_MAIN_KEYS = {"model": "name", "validation": "method"}
_TABLE_FLAGS = {
    "validation": ("resamples", "folds", "holdout"),
    "model": ("impute", "penalty", "solver", "scaling", "learning_rate", "iterations", "start", "firth"),
}
_IN_ORDER = (
    *("title", "credit", "data", "sheet", "encoding", "decimal", "header_row", "columns"),
    *("outcome", "kind", "positive", "levels", "patient", "centre", "ignore", "keep", "missing", "overrule"),
    *("answer", "rules", "rules_saw_data", "within", "by", "preselected", "compare", "prevalence"),
    *("population", "setting", "reference_standard", "required"),
    *("rule_out", "treat", "unlikely", "threshold", "thorough", "seed"),
)
_ALWAYS_WRITTEN = ("ignore", "keep", "missing", "overrule")
_OFFERED = ("title", "centre", "rules", "population", "setting", "reference_standard")
"""Most studies want these, so one that lacks them gets a line to fill in."""
_ADDED_TO = {"ignore": "keep", "keep": "ignore", "missing": "", "overrule": "", "answer": ""}
"""Lists that add to the file's, each with its opposite: a second --ignore must not let the first column back in."""
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_Settings = TypeVar("_Settings", bound=BaseModel)


def load_study(source: Any, **flags: Any) -> tuple[Study, Any]:
    """The study that a data file, frame or study file describes, and its data. Flags override the file."""
    flags = {name: value for name, value in flags.items() if value is not None}
    known = [*(name for name in Study.model_fields if name != "data"), *sum(_TABLE_FLAGS.values(), ())]
    for name in flags.keys() - known:
        raise WorkupError(f"There is no setting {name!r}. {suggestion(name, known)}")
    if isinstance(flags.get("rules"), str | os.PathLike):
        # An empty name takes a study file's rules away.
        flags["rules"] = str(Path(flags["rules"]).expanduser().resolve()) if flags["rules"] else None
    written: dict[str, Any] = {}
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.suffix.lower() == ".toml":
            written = _read(path)
            if "rules" in written:
                written["rules"] = str((path.parent / Path(written["rules"]).expanduser()).resolve())
            path = path.parent / Path(written["data"]).expanduser()
        written["data"], source = str(path.resolve()), path
    return checked(Study, _overridden(written, flags)), source


def _read(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise WorkupError(f"Cannot read {path}: {error.strerror}. Check its name and folder.") from None
    except UnicodeError:
        raise WorkupError(f"{path.name} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise WorkupError(
            f"{path.name} is not valid TOML: {error}. Text needs straight quotes round it, and a path needs "
            'forward slashes, as in data = "files/heart.csv".'
        ) from None
    for table, main in _MAIN_KEYS.items():
        if isinstance(written.get(table), str):
            written[table] = {main: written[table]}
    if checked(Study, written, f"{path.name}: ").data is None:
        raise WorkupError(
            f'{path.name} does not say where the data are. Add a line such as data = "heart.csv".'
        )
    return written


def _overridden(written: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    merged = {name: value for name, value in written.items() if name not in _outdated(written, flags)} | flags
    for name, opposite in _ADDED_TO.items():
        withdrawn = {name_key(item) for item in as_list(flags.get(opposite))}
        earlier = [item for item in as_list(written.get(name)) if name_key(item) not in withdrawn]
        if not isinstance(flags.get(name), Mapping):
            merged[name] = earlier + [item for item in as_list(flags.get(name)) if item not in earlier]
    for table, main in _MAIN_KEYS.items():
        default = getattr(Study.model_fields[table].default, main)
        given = flags.get(table, {})
        given = dict(given) if isinstance(given, Mapping) else {main: given}
        earlier_table = written.get(table, {})
        if given.get(main, earlier_table.get(main, default)) != earlier_table.get(main, default):
            earlier_table = {name: value for name, value in earlier_table.items() if name == "impute"}
        merged[table] = (
            earlier_table | given | {name: merged.pop(name) for name in _TABLE_FLAGS[table] if name in flags}
        )
    if isinstance(flags.get("variables"), Mapping):
        variables = merged["variables"] = dict(written.get("variables", {}))
        for name, given in flags["variables"].items():
            variables[name] = variables.get(name, {}) | given if isinstance(given, dict) else given
    return merged


def with_answer(flags: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The flags, or the keys of a study, with the settings that an answer stands for."""
    merged = {**flags, **settings}
    for name in _ADDED_TO.keys() & settings.keys():
        merged[name] = [*as_list(flags.get(name)), *as_list(settings[name])]
    return merged


def _outdated(written: dict[str, Any], flags: dict[str, Any]) -> set[str]:
    """What the file says of the outcome that the flags have made untrue."""
    earlier = cell_text(written.get("outcome"))
    if "positive" in flags or (
        earlier and name_key(cell_text(flags.get("outcome", earlier))) != name_key(earlier)
    ):
        return {"kind", "positive", "levels"}
    if "kind" in flags:
        return {"binary": set(), "continuous": {"positive", "levels"}}.get(str(flags["kind"]), {"positive"})
    if "levels" in flags and written.get("kind") != "categorical":
        return {"kind", "positive"}
    return set()


def checked(kind: type[_Settings], settings: Mapping[str, Any], place: str = "") -> _Settings:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        path = [str(part) for part in fault["loc"] if not isinstance(part, int)]
        if fault["type"] == "extra_forbidden":
            tables: dict[str, type[BaseModel]] = {
                "variables": VariableSettings,
                "validation": ValidationSettings,
                "tests": TestSettings,
            }
            known = (tables[path[0]] if len(path) > 1 else kind).model_fields
            homes = [f"[{table}]" for table, names in _TABLE_FLAGS.items() if path[-1] in names and place]
            if len(path) > 1 and path[-1] in kind.model_fields:
                homes = ["the top of the file, above every [table]"]
            remedy = f"It belongs in {homes[0]}." if homes else suggestion(path[-1], known)
            raise WorkupError(f"{place}There is no setting {'.'.join(path)!r}. {remedy}") from None
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise WorkupError(
            f"{place}The setting {'.'.join(path)} = {fault['input']!r} is wrong: {reason}."
        ) from None


def study_toml(study: Study, folder: Path, findings: Iterable[Finding] = ()) -> str:
    """The text of a study file to be kept in `folder`, with any findings as comments at its foot."""
    import tomlkit

    settings = study.model_dump(exclude_none=True)
    document = tomlkit.document()
    if study.data is None:
        document.add(
            tomlkit.comment('The data were a frame. Save it, and name the file here: data = "patients.csv"')
        )
    else:
        settings["data"] = _path_from(folder, Path(study.data))
    if study.rules:
        settings["rules"] = _path_from(folder, Path(study.rules))
    if study.rule_out is None and study.treat is None:
        del settings["unlikely"]
    for name in _IN_ORDER:
        value, about = settings.get(name), tomlkit.comment(str(Study.model_fields[name].description))
        if value or name in ("seed", *_ALWAYS_WRITTEN) or isinstance(value, float):
            document.add(about).add(name, _plain(value)).add(tomlkit.nl())
        elif name in _OFFERED:
            document.add(about).add(tomlkit.comment(f'{name} = ""')).add(tomlkit.nl())
    for name, main in _MAIN_KEYS.items():
        # A default that is written down becomes a choice, and `panel` and `--centre` have other defaults.
        chosen = getattr(study, name).model_fields_set
        table = tomlkit.table().add(tomlkit.comment(f'{main} = "{settings[name][main]}"'))
        document.add(name, settings[name] if chosen else table)
    if study.shared_costs:
        document.add("shared_costs", settings["shared_costs"])
    if study.tests:
        tests = tomlkit.table(is_super_table=True)
        for name, test in study.tests.items():
            tests.add(name, test.model_dump(mode="json", exclude_defaults=True))
        document.add("tests", tests)
    variables = tomlkit.table(is_super_table=True)
    for name, variable in settings["variables"].items():
        shown = {key: _plain(value) for key, value in variable.items() if value or key in ("label", "unit")}
        variables.add(name, shown)
    if study.variables:
        document.add("variables", variables)
    notes = [wrap(f"{finding.code}: {finding.message}", 100, subsequent_indent="  ") for finding in findings]
    foot = "".join(f"# {line}\n" for note in notes for line in note)
    return tomlkit.dumps(document) + (
        foot and f"\n# What the audit found. It looks again at every fit.\n{foot}"
    )


def _path_from(folder: Path, data: Path) -> str:
    try:
        return spelt_out(Path(os.path.relpath(data, folder.resolve())).as_posix())
    except ValueError:  # On Windows, another drive.
        return data.as_posix()


def _plain(value: Any) -> Any:
    """Whole-number codes are written without quotes."""
    if not isinstance(value, tuple):
        return value
    return list(map(int, value) if all(map(_WHOLE.fullmatch, value)) else value)
