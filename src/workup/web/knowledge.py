"""A study's facts and rules, as a line of versions to which people only ever add."""

import difflib
import json
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

from django.db import IntegrityError, transaction

from workup import api
from workup.errors import WorkupError
from workup.rules.parse import parse_rules
from workup.rules.problems import RulesError
from workup.rules.syntax import Fact, KnowledgeBase, Rule
from workup.rules.write import rules_text, statement_text
from workup.tables.names import name_key
from workup.web.audit_log import record
from workup.web.models import KnowledgeVersion, Person, Study
from workup.web.studies import Conflict, data_path, vocabulary

Part: TypeAlias = Literal["facts", "rules"]

parsed = lru_cache(maxsize=32)(parse_rules)


def current(study: Study) -> KnowledgeVersion:
    return study.knowledge.first() or KnowledgeVersion(study=study, number=0, text="")


def text_at(study: Study, number: int) -> str:
    return study.knowledge.filter(number=number).values_list("text", flat=True).first() or ""


def statement_named(knowledge: KnowledgeBase, part: Part, name: str) -> Fact | Rule | None:
    return next((one for one in getattr(knowledge, part) if name_key(one.name.text) == name_key(name)), None)


def check(study: Study, text: str) -> api.RulesCheck:
    return _against_data(api.check_rules, text, *_source_of(study))


def graph(study: Study) -> api.RulesGraph:
    return _against_data(api.graph_rules, current(study).text, *_source_of(study))


def _source_of(study: Study) -> tuple[Path | None, str]:
    """The data against which the library checks and draws the rules, and the flags as JSON."""
    known = vocabulary(study)
    if known is None:
        raise WorkupError("Choose the study's outcome first.")
    path = data_path(study)
    return path, json.dumps(study.settings if path else {"outcome": known[1].name})


@lru_cache(maxsize=32)
def _against_data(work: Callable[..., Any], text: str, path: Path | None, flags: str) -> Any:
    """Remembered, since it reads the whole table."""
    return work(parsed(text), path, **json.loads(flags))


def save(study: Study, base: int, text: str, author: Person, summary: str, *, imported: bool = False) -> None:
    """Add the version after `base`. It may be unfinished or keep an old error, but brings no new one."""
    latest = current(study)
    conflict = Conflict("Someone else has changed the rules since you opened them. Nothing was saved.")
    if latest.number != base:
        raise conflict
    if text == latest.text:
        return
    if errors := [problem for problem in check(study, text).errors if problem.code != "no-diagnosis"]:
        old = {problem.message for problem in check(study, latest.text).errors}
        if new := [problem for problem in errors if problem.message not in old]:
            raise RulesError("", new)
    # Only a first import can have been written without the figures that these pages show.
    saw_data = not (imported and base == 0)
    try:
        with transaction.atomic():
            study.knowledge.create(
                number=base + 1, text=text, author=author, summary=summary, saw_data=saw_data
            )
            record(author, "changed the rules", study, f"version {base + 1}")
    except IntegrityError:
        raise conflict from None


def change(study: Study, base: int, part: Part, name: str, new: Fact | Rule | None, author: Person) -> None:
    """Add, replace or remove one statement. Others' changes to other statements since `base` are kept."""
    latest = current(study)
    knowledge, word = parsed(latest.text), part.removesuffix("s")
    old = statement_named(knowledge, part, name)
    seen = statement_named(parsed(text_at(study, base)), part, name)
    if old != seen or (old and seen and old.comment != seen.comment):
        now = f"It now reads: {statement_text(old)}." if old else "It was removed."
        raise Conflict(
            f"Someone else changed this {word} while you had it open. {now} Send yours again to overrule."
        )
    if new and statement_named(knowledge, part, new.name.text) not in (None, old):
        raise Conflict(f"There is already a {word} called {new.name.text}. Choose another name.")
    statements = [new if one is old else one for one in getattr(knowledge, part)] + [None if old else new]
    changes: dict[str, Any] = {part: tuple(filter(None, statements))}
    summary = f"{'Edited' if old else 'Added'} {word} {new.name.text}" if new else f"Removed {word} {name}"
    save(study, latest.number, rules_text(replace(knowledge, **changes)), author, summary)


def difference(before: str, after: str) -> list[tuple[str, str]]:
    """The lines removed (-) and added (+). Blank lines mean nothing in rules."""
    old, new = ([line for line in text.splitlines() if line.strip()] for text in (before, after))
    lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
    return [(line[0], line[1:]) for line in lines if line[0] != "@"]
