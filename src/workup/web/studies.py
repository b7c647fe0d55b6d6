"""A study's data and settings, and what the audit says of them."""

import json
import tomllib
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import F

from workup import api, examples
from workup.audit.prepare import Audit
from workup.errors import WorkupError
from workup.model.use import use_of
from workup.study.file import load_study
from workup.study.variables import Outcome, Variable
from workup.tables.read import read_table
from workup.web.audit import record
from workup.web.models import KnowledgeVersion, Person, Study
from workup.web.storage import forget, model_of, path_of, store

READING = ("sheet", "encoding", "decimal", "header_row", "columns")


class Conflict(WorkupError):
    """Someone else saved first."""


def data_path(study: Study) -> Path | None:
    return path_of(study.data_id, study.data_name) if study.data_id else None


def create(title: str, name: str, content: bytes, author: Person | None, **settings: Any) -> Study:
    study = Study(title=title, author=author, data_id=store(content), data_name=name, settings=settings)
    study.description = _describe(study)
    with transaction.atomic():
        study.save()
        record(author, "added a study", study)
    return study


def revise(study: Study, revision: int, author: Person, action: str) -> None:
    """Save a changed title, file or settings, even those that a fit would object to, so that no work is lost."""
    study.description = _describe(study)
    changes = {
        name: getattr(study, name) for name in ("title", "data_id", "data_name", "settings", "description")
    }
    with transaction.atomic():
        if not Study.objects.filter(pk=study.pk, revision=revision).update(
            revision=F("revision") + 1, **changes
        ):
            raise Conflict(
                "Someone else changed this study while you were editing it. Look at it in another tab; "
                "saving again will put your settings in place of theirs."
            )
        record(author, action, study)


def replace_data(study: Study, name: str, content: bytes | None, author: Person) -> None:
    """The old table is deleted, since it may have been uploaded by mistake. Models need no table."""
    if (job := study.jobs.first()) and job.is_open:
        raise WorkupError("This study is being fitted. Wait for that, or cancel it.")
    old = study.data_id
    study.data_id, study.data_name = store(content) if content else None, name
    revise(study, study.revision, author, f"{'replaced' if content else 'removed'} a study's data")
    if old:
        forget(old)


def _describe(study: Study) -> dict[str, Any]:
    if (path := data_path(study)) is None:
        return {}
    try:
        checked = api.check(path, **study.settings)
        description = json.loads(checked.to_json())
        if checked.study.outcome and not checked.objection:
            names = [column["name"] for column in description["columns"]]
            try:
                use_of(checked.study, *_vocabulary(path, json.dumps(study.settings)), names)
            except WorkupError as error:
                description["objection"] = str(error)
        return description
    except WorkupError as error:
        objection = str(error)
    # The remedy is often a setting of some column, so the columns must be shown if they can be.
    try:
        reading = load_study(path, **{name: study.settings.get(name) for name in READING})[0].reading
        names = list(read_table(path, reading).columns)
    except WorkupError:
        names = []
    return {"objection": objection, "columns": [{"name": name} for name in names]}


def vocabulary(study: Study) -> tuple[tuple[Variable, ...], Outcome] | None:
    """What rules can speak of: the cohort's columns, or else those of the newest model."""
    if (path := data_path(study)) is None:
        newest = study.versions.first()
        return (model_of(newest).variables, model_of(newest).outcome) if newest else None
    return _vocabulary(path, json.dumps(study.settings)) if study.description.get("outcome") else None


@lru_cache(maxsize=32)
def _vocabulary(path: Path, settings: str) -> tuple[tuple[Variable, ...], Outcome]:
    audit = Audit(*load_study(path, **json.loads(settings)))
    assert audit.outcome
    return audit.variables, audit.outcome


def add_example(name: str, author: Person | None) -> Study:
    folder = files(examples) / name
    settings = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))
    data, title = settings.pop("data"), settings.pop("title")
    settings.pop("rules", None)
    text = (folder / f"{name}.rules").read_text(encoding="utf-8")
    with transaction.atomic():
        study = create(title, data, (folder / data).read_bytes(), author, **settings)
        KnowledgeVersion.objects.create(study=study, number=1, text=text, summary="Came with the example")
    return study


def add_examples() -> None:
    """For a demonstration, which should have something to diagnose with. Each is added once."""
    from workup.web import jobs

    for name in examples.NAMES:
        if not Study.objects.filter(data_name=f"{name}.csv", author=None).exists():
            with transaction.atomic():
                jobs.order_fit(add_example(name, None), None, {}, approve=True)
