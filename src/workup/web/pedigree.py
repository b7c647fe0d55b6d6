"""Where a model came from, and which patients each of its figures is of."""

from dataclasses import dataclass
from typing import Any

from workup.model.fingerprint import sources
from workup.web.models import ModelVersion
from workup.web.storage import model_of


@dataclass(frozen=True)
class Figures:
    patients: int
    metrics: dict[str, Any]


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
    own = Figures(evidence.get("patients", 0), version.metrics)
    earlier = sources(evidence)[:-1]
    if not earlier:
        return Pedigree(own)
    study = Figures(earlier[0].get("patients", 0), earlier[0].get("metrics", {}))
    return Pedigree(study, own, any(source["change"] != "none" for source in earlier))


def base_of(version: ModelVersion) -> ModelVersion:
    """The fitted or uploaded model from which this one was updated; itself, if it is one."""
    while version.job and version.job.kind == "update":
        version = version.study.versions.get(pk=version.job.order["version"])
    return version
