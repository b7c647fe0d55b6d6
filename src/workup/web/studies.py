"""A study's data and settings, and what the audit says of them."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from django.db import transaction
from django.db.models import QuerySet
from pydantic import TypeAdapter

from workup import api
from workup.core.questions import Unsettled
from workup.errors import WorkupError
from workup.model.use import use_of
from workup.study.variables import Outcome, Variable
from workup.web import outcomes, overlap, settings_history, table_check
from workup.web.audit_log import record
from workup.web.merging import Conflict, Overtaken
from workup.web.models import EarlierTable, Person, SettingsVersion, Study
from workup.web.outcomes import THRESHOLDS, Target, without_thresholds
from workup.web.storage import forget, model_of, path_of, store

Vocabulary: TypeAlias = tuple[tuple[Variable, ...], Outcome]
_VOCABULARY = TypeAdapter(Vocabulary)


@dataclass(frozen=True)
class Draft:
    """Settings that have been audited, and are yet to be saved."""

    title: str
    settings: dict[str, Any]
    description: dict[str, Any]
    outcome: Target
    dropped: list[str] = field(default_factory=list)
    """The labels of the boxes that were emptied, because they were for another outcome."""


def data_path(study: Study) -> Path | None:
    return path_of(study.data_id, study.data_name) if study.data_id else None


def earlier_tables(study: Study) -> QuerySet[EarlierTable]:
    return EarlierTable.objects.filter(study=study).select_related("version").order_by("-pk")


def create(title: str, table: Path, author: Person | None, settings: dict[str, Any]) -> Study:
    table_check.check_is_table(table, settings)
    study = Study(title=title, author=author, data_name=table.name, settings=settings)
    study.description = _describe(table, settings)
    with transaction.atomic():
        study.data_id = store(table.read_bytes())
        study.save()
        record(author, "added a study", study)
    return study


def drafted(start: SettingsVersion, table: Path | None, settings: dict[str, Any]) -> Draft:
    """`settings` have the thresholds of `start`, and lose them unless the outcome proves to be the same."""
    description, before = _describe(table, settings), settings_history.outcome_of(start)
    draft = Draft(start.title, settings, description, before.after(settings, description))
    if not before.is_replaced_by(draft.outcome):
        return draft
    dropped = [label for name, label in THRESHOLDS.items() if name in settings]
    return replace(draft, settings=without_thresholds(settings), dropped=dropped)


def revise(study: Study, draft: Draft, author: Person, summary: str = "Edited") -> list[str]:
    """Even settings that a fit would object to are saved, so that no work is lost. Gives what to tell."""
    if draft.title == study.title and (draft.settings, draft.description) == (
        study.settings,
        study.description,
    ):
        return []
    with transaction.atomic():
        notes = _change(study, draft, author, summary)
        record(author, "changed a study", study)
    return notes


def restore(study: Study, version: SettingsVersion, author: Person) -> list[str]:
    draft = drafted(version, data_path(study), version.settings)
    return revise(study, draft, author, f"Restored version {version.number}")


def replace_data(study: Study, table: Path, author: Person) -> list[str]:
    """No audit can tell that the new table is the right one, so the old one is kept."""
    settings, latest = _for_file(table, study.settings), settings_history.current(study)
    draft = drafted(latest, table, settings)
    overlap.before_replacing(study)
    with transaction.atomic():
        data = store(table.read_bytes())
        if (data, table.name) == (study.data_id, study.data_name):
            return []
        notes = _change_table(study, draft, author, data, table.name)
        earlier_tables(study).filter(file=data).delete()
        if study.data_id and study.data_id != data:
            version = study.settings_versions.get(number=latest.number)
            EarlierTable.objects.create(
                study=study, file_id=study.data_id, name=study.data_name, version=version
            )
    return notes


def remove_data(study: Study, author: Person) -> None:
    """The earlier tables go with it. Models need no table."""
    if study.data_id:
        overlap.before_replacing(study)
        with transaction.atomic():
            _change_table(
                study, drafted(settings_history.current(study), None, study.settings), author, None, ""
            )
            unwanted = _release(earlier_tables(study))
        _forget(study.data_id, *unwanted)


def return_to(earlier: EarlierTable, study: Study, author: Person) -> list[str]:
    """The table comes back with the settings that it had."""
    draft = drafted(earlier.version, path_of(earlier.file_id, earlier.name), earlier.version.settings)
    overlap.before_replacing(study)
    with transaction.atomic():
        if not _release(earlier_tables(study).filter(pk=earlier.pk)):
            raise Conflict(f"Someone else has just deleted {earlier.name}.")
        notes = _change_table(study, replace(draft, title=study.title), author, earlier.file_id, earlier.name)
    _forget(study.data_id)
    return notes


def delete_earlier(earlier: EarlierTable, study: Study, author: Person) -> None:
    with transaction.atomic():
        if unwanted := _release(earlier_tables(study).filter(pk=earlier.pk)):
            record(author, "removed a study's earlier data", study)
    _forget(*unwanted)


def _for_file(table: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, less the way to read the old file if the new one cannot be read so."""
    plain = {name: value for name, value in settings.items() if name not in table_check.OF_THE_FILE}
    try:
        table_check.check_is_table(table, settings)
    except WorkupError:
        try:
            table_check.check_is_table(table, plain)
        except WorkupError as error:
            raise WorkupError(f"{error} The study was not changed.") from None
        return plain
    return settings


def _release(tables: QuerySet[EarlierTable]) -> list[str]:
    """Gives the files, which are to be forgotten once the transaction has ended."""
    files = [table.file_id for table in tables]
    tables.delete()
    return files


def _forget(*files: str | None) -> None:
    for digest in filter(None, files):
        forget(digest)


def _change_table(study: Study, draft: Draft, author: Person, data: str | None, name: str) -> list[str]:
    if (job := study.jobs.first()) and job.is_open:
        raise WorkupError("This study is being fitted. Wait for that, or cancel it.")
    summary = f"The table became {name}" if data else "Removed the table"
    notes = _change(study, draft, author, summary, data_id=data, data_name=name)
    record(author, f"{'replaced' if data else 'removed'} a study's data", study)
    return notes


def _change(study: Study, draft: Draft, author: Person, summary: str, **table: Any) -> list[str]:
    """Every change to a study is made here, in the caller's transaction. `study` stays as it was read."""
    said = {"title": draft.title, "settings": draft.settings}
    number, as_read = study.revision + 1, Study.objects.filter(pk=study.pk, revision=study.revision)
    if not as_read.update(revision=number, description=draft.description, **said, **table):
        raise Overtaken("Someone else has just changed this study. Nothing was saved.")
    if (before := settings_history.current(study)).pk is None:
        before.save()
    notes = outcomes.keep_meaning_of_rules(study, settings_history.outcome_of(before), draft.outcome, author)
    study.settings_versions.create(
        number=number, outcome=asdict(draft.outcome), author=author, summary=summary, **said
    )
    if study.live_id and draft.title != study.title:
        notes.append("Clinicians now see the new title.")
    return outcomes.emptied(draft.dropped) + notes


def _describe(table: Path | None, settings: dict[str, Any]) -> dict[str, Any]:
    """All that the pages need of a table, so that they need not read it again."""
    if table is None:
        return {}
    try:
        # What thresholds mean depends on the outcome that is found here, so the form checks them afterwards.
        checked = api.check(table, **without_thresholds(settings))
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
        return list(table_check.read(table, settings).columns)
    except WorkupError:
        return []


def vocabulary(study: Study) -> Vocabulary | None:
    """What rules can speak of: the cohort's columns, or else those of the newest model."""
    if study.data_id:
        kept = study.description.get("vocabulary")
        return kept and _VOCABULARY.validate_python(kept)
    newest = study.versions.first()
    return (model_of(newest).variables, model_of(newest).outcome) if newest else None
