"""A study's models: candidates, the one that is live, and the way back."""

import json
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone
from pydantic_core import to_json

from workup import api
from workup.evidence.metric import Interval
from workup.web.audit_log import record
from workup.web.cases import question_of
from workup.web.merging import Conflict
from workup.web.models import ModelVersion, Person, Study
from workup.web.storage import model_of, store


def live_studies() -> list[tuple[Study, ModelVersion]]:
    """Each with its live model, oldest study first."""
    studies = Study.objects.select_related("live").defer("description", "settings").order_by("pk")
    return [(study, study.live) for study in studies if study.live]


def metrics_of(result: api.Result) -> dict[str, Any]:
    """As a version keeps them."""
    return json.loads(to_json(result.metrics, inf_nan_mode="null"))


def interval_of(metric: dict[str, Any] | None) -> Interval | None:
    return Interval(metric["estimate"], metric["low"], metric["high"]) if metric else None


@transaction.atomic
def add(study: Study, model: api.Model, content: bytes, author: Person | None, **more: Any) -> ModelVersion:
    more.setdefault("metrics", model.evidence.get("metrics", {}))
    version = study.versions.create(
        number=study.versions.count() + 1, file_id=store(content), author=author, **more
    )
    record(author, "added a model", study, f"version {version.number}")
    return version


def register(path: Path, author: Person | None) -> ModelVersion:
    """A model file joins the study with its title and outcome, or starts one. The same file joins once."""
    model, content = api.load(path), path.read_bytes()
    title, question = (model.title or model.outcome.label)[:200], question_of(model.outcome)
    with transaction.atomic():
        if known := ModelVersion.objects.filter(file=store(content)).first():
            return known
        for study in Study.objects.filter(title=title):
            if (newest := study.versions.first()) and question_of(model_of(newest).outcome) == question:
                break
        else:
            study = Study.objects.create(title=title, author=author, settings={"outcome": model.outcome.name})
            if model.rules:
                study.knowledge.create(number=1, text=model.rules, summary="Came with the model")
        return add(study, model, content, author, origin=f"From the file {path.name}")


@transaction.atomic
def register_named(path: Path) -> ModelVersion:
    """Whoever starts the server with a study's first model has approved it. Later ones are candidates."""
    version = register(path, None)
    if not version.study.versions.exclude(approved=None).exists() and version.number == 1:
        make_live(version.study, version, None, None)
    return version


@transaction.atomic
def make_live(
    study: Study, version: ModelVersion | None, instead_of: int | None, author: Person | None
) -> None:
    """`instead_of` is the live model that the approver compared it with. No version takes the study out of use."""
    if not Study.objects.filter(pk=study.pk, live=instead_of).update(live=version, previous=instead_of):
        raise Conflict("Someone else has just changed the live model. Compare them again.")
    study.refresh_from_db()
    if version is None:
        record(author, "took a model out of use", study)
        return
    record(
        author,
        "went back to a model" if version.approved else "approved a model",
        study,
        f"version {version.number}",
    )
    study.versions.filter(pk=version.pk, approved=None).update(approved=timezone.now())
