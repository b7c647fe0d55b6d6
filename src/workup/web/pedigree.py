"""Where a model came from, and which patients each of its figures is of."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from workup.model.fingerprint import sources
from workup.web.models import Case, ModelVersion
from workup.web.storage import model_of

_IN_TABLE = ModelVersion.in_table.through


@dataclass(frozen=True)
class Figures:
    patients: int
    metrics: dict[str, Any]
    validation: str

    @classmethod
    def of(cls, source: dict[str, Any]) -> "Figures":
        """From what a model's file says of one cohort."""
        validation = source.get("validation", {}).get("description", "")
        return cls(source.get("patients", 0), source.get("metrics", {}), validation)


@dataclass(frozen=True)
class Pedigree:
    study: Figures
    """Of the model as it was fitted, before any update."""
    update: Figures | None = None
    """Of its last update, on the patients of that update."""
    is_changed: bool = False
    """Whether any update altered its predictions."""

    @property
    def metrics(self) -> dict[str, Any]:
        """The validated figures of the model as it now predicts."""
        return self.update.metrics if self.update and self.is_changed else self.study.metrics


def pedigree_of(version: ModelVersion) -> Pedigree:
    evidence = model_of(version).evidence
    own = Figures.of(evidence | {"metrics": version.metrics})
    earlier = sources(evidence)[:-1]
    if not earlier:
        return Pedigree(own)
    return Pedigree(Figures.of(earlier[0]), own, any(source["change"] != "none" for source in earlier))


def base_of(version: ModelVersion) -> ModelVersion:
    """The fitted or uploaded model from which this one was updated; itself, if it is one."""
    while version.job and version.job.kind == "update":
        version = version.study.versions.get(pk=version.job.order["version"])
    return version


@dataclass(frozen=True)
class Learned:
    """Counts of the cases that a model learned from."""

    count: int
    in_table: int
    outdated: int
    """Those that it was given, and that no longer stand as they did."""
    remedy: str
    """An update can leave out only what an update put in."""


def learned_by(version: ModelVersion) -> Learned:
    outdated = _outdated(version)
    remedy = "fit" if outdated and _outdated(base_of(version)) else "update"
    return Learned(_taught(version).count(), version.in_table.count(), outdated, remedy)


def _taught(version: ModelVersion) -> QuerySet[Case]:
    """With those erased since."""
    return Case._base_manager.filter(taught=version)


def _outdated(version: ModelVersion) -> int:
    base = base_of(version)
    given = _taught(version).exclude(pk__in=_IN_TABLE.objects.filter(modelversion=base).values("case"))
    changed = Q(confirmed=None) | Q(confirmed__gt=version.created)
    return given.filter(changed | Q(confirmed__gt=base.created, pk__in=_taught(base))).count()
