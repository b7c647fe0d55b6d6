"""The work of a job: one call to the library, whose result becomes a candidate."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from workup import api
from workup.audit.more_patients import add_patients
from workup.audit.state import Audit
from workup.findings import Finding
from workup.study.patients import PatientReader
from workup.tables.names import counted
from workup.web import learning, overlap, updates, versions
from workup.web.models import Case, Job, ModelVersion
from workup.web.pedigree import base_of
from workup.web.storage import model_of, path_of


@dataclass(frozen=True)
class Fitted:
    result: api.Result
    origin: str
    knowledge_id: int | None
    cases: list[Case]
    """Those that it was given, as they stood."""
    in_table: list[Case] = field(default_factory=list)
    base: ModelVersion | None = None
    before: dict[str, Any] | None = None


class _Cases:
    """The step of a fit's audit that finds the confirmed cases in the table and, if asked to, adds the others."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.added: list[Case] = []
        self.in_table: list[Case] = []

    def __call__(self, audit: Audit) -> None:
        assert audit.outcome
        cases = list(learning.confirmed(self.job.study, audit.outcome))
        (sample,) = learning.samples_of(cases, [PatientReader(audit.variables, audit.outcome)])
        rows = overlap.rows_in_table(self.job.study, audit, sample, self.job.created)
        self.in_table, new = sample.where(rows >= 0).cases, sample.where(rows < 0)
        counts = {
            "Confirmed cases that the table holds already, each used once": len(self.in_table),
            "Of those, cases with another diagnosis in the table, which is the one used": np.count_nonzero(
                (rows >= 0) & (audit.y[rows] != sample.cohort.y)
            ),
        }
        if self.job.order["cases"]:
            self.added = new.cases
            counts["Confirmed cases added to the table's rows"] = len(new.cases)
            counts["Confirmed cases left out, for want of values that this study can take"] = len(
                cases
            ) - len(rows)
        if self.added:
            add_patients(audit, new.cohort, new.references, "confirmed cases")
        audit.findings += [Finding("reading", (), f"{what}: {n:,}.") for what, n in counts.items() if n]


def _fit(job: Job, folder: Path) -> Fitted:
    order, cases = job.order, _Cases(job)
    data, flags = path_of(order["data"], order["data_name"]), order["flags"]
    if order["knowledge"]:
        rules = folder / "study.rules"
        rules.write_text(job.study.knowledge.get(pk=order["knowledge"]).text, "utf-8", newline="")
        flags = flags | {"rules": rules}
    has_cases = job.study.cases.exclude(outcome="").exists()
    result = api.fit_with(cases, data, **flags) if has_cases else api.fit(data, jobs=1, **flags)
    origin = f"Fitted on {order['data_name']}"
    if cases.added:
        origin += f" and {counted(len(cases.added), 'confirmed case')}"
    return Fitted(result, origin, order["knowledge"], cases.added, cases.in_table)


def _update(job: Job, folder: Path) -> Fitted:
    base = base_of(job.study.versions.get(pk=job.order["version"]))
    model, sample = model_of(base), updates.sample_for(base)
    return Fitted(
        api.update(model, sample.cohort, jobs=1),
        f"Version {base.number}, updated with {counted(len(sample.cases), 'confirmed case')}",
        base.knowledge_id,
        sample.cases,
        list(base.in_table.all()),
        base,
        versions.metrics_of(api.validate(model, sample.cohort)),
    )


WORK: dict[str, Callable[[Job, Path], Fitted]] = {"fit": _fit, "update": _update}
