"""The work of a job: one call to the library, whose result becomes a candidate."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from workup import api
from workup.errors import WorkupError
from workup.tables.names import counted
from workup.web import learning
from workup.web.models import Job
from workup.web.storage import model_of, path_of


@dataclass(frozen=True)
class Fitted:
    result: api.Result
    origin: str
    knowledge_id: int | None
    case_ids: list[int]


def _fit(job: Job, folder: Path) -> Fitted:
    order = job.order
    data, flags = path_of(order["data"], order["data_name"]), order["flags"]
    data, flags, cases = learning.with_cases(job.study, data, flags) if order["cases"] else (data, flags, [])
    if order["knowledge"]:
        rules = folder / "study.rules"
        rules.write_text(job.study.knowledge.get(pk=order["knowledge"]).text, "utf-8", newline="")
        flags = flags | {"rules": rules}
    origin = f"Fitted on {order['data_name']}" + f" and {counted(len(cases), 'confirmed case')}" * bool(cases)
    result = api.fit(data, jobs=1, **flags)
    return Fitted(result, origin, order["knowledge"], [case.pk for case in cases])


def _update(job: Job, folder: Path) -> Fitted:
    parent = job.study.versions.get(pk=job.order["version"])
    model = model_of(parent)
    (table,), cases = learning.as_tables(learning.unseen_by(parent), [model.reader])
    if not cases:
        raise WorkupError("There is no confirmed case that this model has not learned from.")
    return Fitted(
        api.update(model, table, jobs=1),
        f"Version {parent.number}, updated with {counted(len(cases), 'confirmed case')}",
        parent.knowledge_id,
        [*parent.cases.values_list("pk", flat=True), *(case.pk for case in cases)],
    )


WORK: dict[str, Callable[[Job, Path], Fitted]] = {"fit": _fit, "update": _update}
