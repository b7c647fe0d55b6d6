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
from workup.rules.problems import Problem, RulesError
from workup.rules.syntax import Fact, KnowledgeBase, Rule
from workup.rules.write import rules_text
from workup.tables.names import name_key
from workup.web.audit_log import record
from workup.web.knowledge_edits import is_same, merge_knowledge, merge_statement
from workup.web.merging import Clash, Conflict, Overtaken
from workup.web.models import KnowledgeVersion, Person, Study
from workup.web.studies import data_path, vocabulary

Part: TypeAlias = Literal["facts", "rules"]

parsed = lru_cache(maxsize=32)(parse_rules)


class Disputed(Conflict):
    """Both changed the same thing. `merged` is version `base` with all of the sender's changes."""

    def __init__(self, merged: KnowledgeBase, clashes: list[Clash], base: int) -> None:
        super().__init__("Someone else changed the same statement. Nothing was saved.")
        self.merged, self.clashes, self.base = merged, clashes, base


class Faulty(RulesError):
    """The problems' places are in `text`, which may have been merged with version `base`."""

    def __init__(self, problems: list[Problem], text: str, base: int) -> None:
        super().__init__("", problems)
        self.text, self.base = text, base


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


def save(study: Study, base: int, text: str, author: Person, summary: str, *, imported: bool = False) -> bool:
    """Add the version after `base`, unless it would be the same, and say whether one was added.

    It may be unfinished or keep an old error, but brings no new one.
    """
    latest = current(study)
    conflict = Overtaken("Someone else has changed the rules since you opened them. Nothing was saved.")
    if text == latest.text:
        return False
    if latest.number != base:
        raise conflict
    if errors := [problem for problem in check(study, text).errors if problem.code != "no-diagnosis"]:
        old = {problem.message for problem in check(study, latest.text).errors}
        if new := [problem for problem in errors if problem.message not in old]:
            raise Faulty(new, text, base)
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
    return True


def save_text(study: Study, base: int, text: str, author: Person) -> bool:
    """What others have changed since `base` is kept."""
    latest, seen = current(study), text_at(study, base)
    if latest.text not in (seen, text):
        merged, clashes = merge_knowledge(parsed(seen), parsed(text), parsed(latest.text))
        if clashes:
            raise Disputed(merged, clashes, latest.number)
        text = _text_of(merged, latest)
    return save(study, latest.number, text, author, "Edited as text")


def change(study: Study, base: int, part: Part, name: str, new: Fact | Rule | None, author: Person) -> bool:
    """Add, replace or remove one statement. What others have changed since `base` is kept."""
    latest = current(study)
    knowledge, word = parsed(latest.text), part.removesuffix("s")
    old = statement_named(knowledge, part, name)
    namesake = statement_named(knowledge, part, new.name.text) if new else None
    if new and namesake and namesake is not old:
        if old is None and is_same(namesake, new):
            return False
        raise Conflict(f"There is already a {word} called {new.name.text}. Choose another name.")
    new, clashes = merge_statement(statement_named(parsed(text_at(study, base)), part, name), new, old)
    statements = [new if one is old else one for one in getattr(knowledge, part)] + [None if old else new]
    changes: dict[str, Any] = {part: tuple(filter(None, statements))}
    merged = replace(knowledge, **changes)
    if clashes:
        raise Disputed(merged, clashes, latest.number)
    summary = f"{'Edited' if old else 'Added'} {word} {new.name.text}" if new else f"Removed {word} {name}"
    return save(study, latest.number, _text_of(merged, latest), author, summary)


def _text_of(knowledge: KnowledgeBase, latest: KnowledgeVersion) -> str:
    """Layout alone is no reason for a version, which would count as having seen the cohort."""
    text = rules_text(knowledge)
    return latest.text if text == rules_text(parsed(latest.text)) else text


def difference(before: str, after: str) -> list[tuple[str, str]]:
    """The lines removed (-) and added (+). Blank lines mean nothing in rules."""
    old, new = ([line for line in text.splitlines() if line.strip()] for text in (before, after))
    lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
    return [(line[0], line[1:]) for line in lines if line[0] != "@"]
