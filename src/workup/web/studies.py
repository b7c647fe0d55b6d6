"""A study's data and settings, and what the audit says of them."""

import json
from pathlib import Path
from typing import Any, TypeAlias

from django.db import transaction
from pydantic import TypeAdapter

from workup import api
from workup.core.questions import Unsettled
from workup.errors import WorkupError
from workup.model.use import use_of
from workup.study.file import load_study
from workup.study.reshaping.reshape import read_reshaped
from workup.study.variables import Outcome, Variable
from workup.web.audit_log import record
from workup.web.models import Person, Study
from workup.web.storage import forget, model_of, path_of, store

READING = ("sheet", "encoding", "decimal", "header_row", "columns", "answer")

Vocabulary: TypeAlias = tuple[tuple[Variable, ...], Outcome]
_VOCABULARY = TypeAdapter(Vocabulary)


class Conflict(WorkupError):
    """Someone else saved first."""


def data_path(study: Study) -> Path | None:
    return path_of(study.data_id, study.data_name) if study.data_id else None


def create(title: str, table: Path, author: Person | None, settings: dict[str, Any]) -> Study:
    study = Study(title=title, author=author, data_name=table.name, settings=settings)
    study.description = _describe(table, settings)
    with transaction.atomic():
        study.data_id = store(table.read_bytes())
        study.save()
        record(author, "added a study", study)
    return study


def revise(study: Study, revision: int, title: str, settings: dict[str, Any], author: Person) -> None:
    """Even settings that a fit would object to are saved, so that no work is lost."""
    description = _describe(data_path(study), settings)
    with transaction.atomic():
        _change(study, revision, title=title, settings=settings, description=description)
        record(author, "changed a study", study)


def replace_data(study: Study, table: Path | None, author: Person) -> None:
    """The old table is deleted, since it may have been uploaded by mistake. Models need no table."""
    description = _describe(table, study.settings)
    with transaction.atomic():
        if (job := study.jobs.first()) and job.is_open:
            raise WorkupError("This study is being fitted. Wait for that, or cancel it.")
        data, name = (store(table.read_bytes()), table.name) if table else (None, "")
        _change(study, study.revision, data_id=data, data_name=name, description=description)
        record(author, f"{'replaced' if table else 'removed'} a study's data", study)
    if study.data_id:
        forget(study.data_id)


def _change(study: Study, revision: int, **changes: Any) -> None:
    if not Study.objects.filter(pk=study.pk, revision=revision).update(revision=revision + 1, **changes):
        raise Conflict(
            "Someone else changed this study while you were editing it. Look at it in another tab; "
            "saving again will put your settings in place of theirs."
        )


def _describe(table: Path | None, settings: dict[str, Any]) -> dict[str, Any]:
    """All that the pages need of a table, so that they need not read it again."""
    if table is None:
        return {}
    try:
        checked = api.check(table, **settings)
    except WorkupError as error:
        said = error.to_dict() if isinstance(error, Unsettled) else {"objection": str(error)}
        # The remedy is often a setting of some column, so the columns must be shown if they can be.
        return said | {"columns": [{"name": name} for name in _names(table, settings)]}
    description = json.loads(checked.to_json())
    if cohort := checked.cohort:
        description["vocabulary"] = _VOCABULARY.dump_python((cohort.variables, cohort.outcome), mode="json")
        names = [column["name"] for column in description["columns"]]
        try:
            use_of(checked.study, cohort.variables, cohort.outcome, names)
        except WorkupError as error:
            description["objection"] = checked.objection or str(error)
    return description


def _names(table: Path, settings: dict[str, Any]) -> list[str]:
    try:
        reading = load_study(table, **{name: settings.get(name) for name in READING})[0].reading
        return list(read_reshaped(table, reading).columns)
    except WorkupError:
        return []


def vocabulary(study: Study) -> Vocabulary | None:
    """What rules can speak of: the cohort's columns, or else those of the newest model."""
    if study.data_id:
        kept = study.description.get("vocabulary")
        return kept and _VOCABULARY.validate_python(kept)
    newest = study.versions.first()
    return (model_of(newest).variables, model_of(newest).outcome) if newest else None
