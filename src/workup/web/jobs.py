"""The queue of fits. A job is held by a lease, so one whose worker dies is taken up again."""

import logging
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from workup.errors import WorkupError
from workup.progress import heard_by
from workup.web import knowledge, learning, overlap, updates, versions
from workup.web.audit_log import record
from workup.web.fitting import WORK, Fitted
from workup.web.models import Job, ModelVersion, Person, Study
from workup.web.storage import store

LEASE = timedelta(seconds=10)
MOST_ATTEMPTS = 2
"""A fit that kills its worker, by taking all the memory, must not do so for ever."""

_OPEN = (Job.State.WAITING, Job.State.RUNNING)


class _Unwanted(Exception):
    """The job was cancelled, or has passed to another worker."""


def order_fit(
    study: Study,
    author: Person | None,
    flags: dict[str, Any],
    *,
    rules: bool = True,
    cases: bool = True,
    approve: bool = False,
) -> Job:
    latest = knowledge.current(study)
    order = {
        "data": study.data_id,
        "data_name": study.data_name,
        "flags": study.settings | flags | {"title": study.title, "rules_saw_data": latest.saw_data},
        "knowledge": latest.pk if rules and knowledge.parsed(latest.text).rules else None,
        "cases": cases,
        "approve": approve,
    }
    return _order(study, author, "fit", order)


def order_update(version: ModelVersion, author: Person) -> Job:
    offer = updates.offer_for(version)
    if offer.made:
        raise WorkupError(f"Version {offer.made.number} has learned from all the confirmed cases already.")
    if offer.obstacle:
        raise WorkupError(offer.obstacle)
    return _order(version.study, author, "update", {"version": offer.base.pk})


@transaction.atomic
def _order(study: Study, author: Person | None, kind: str, order: dict[str, Any]) -> Job:
    if study.jobs.filter(state__in=_OPEN).exists():
        raise WorkupError("This study is being fitted already. Wait for that, or cancel it.")
    job = study.jobs.create(author=author, kind=kind, order=order)
    record(author, "started a job", study, f"{kind}, job {job.pk}")
    return job


@transaction.atomic
def cancel(study: Study, author: Person) -> None:
    if study.jobs.filter(state__in=_OPEN).update(state=Job.State.CANCELLED):
        record(author, "cancelled a job", study)


def claim() -> Job | None:
    """The oldest job that no living worker holds. Of workers that ask at once, one gets it."""
    # Leases go by the database's clock, as the workers' own may differ.
    free = Job.objects.filter(state__in=_OPEN).exclude(heartbeat__gt=Now() - LEASE)
    for job in free.order_by("pk"):
        same = free.filter(pk=job.pk, attempt=job.attempt)
        if job.attempt >= MOST_ATTEMPTS:
            failure = "It was interrupted twice: the server was stopped, or ran out of memory."
            same.update(state=Job.State.FAILED, failure=failure)
        elif same.update(state=Job.State.RUNNING, attempt=job.attempt + 1, heartbeat=Now()):
            job.attempt += 1
            return job
    return None


def stalled(patience: timedelta) -> bool:
    """Whether a job has been open for this long, in which no worker has worked on any."""
    since = Now() - patience
    overdue = Job.objects.filter(state__in=_OPEN, created__lt=since)
    return overdue.exists() and not Job.objects.filter(heartbeat__gt=since).exists()


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempt=job.attempt, state=Job.State.RUNNING)


def beat(job: Job, **progress: Any) -> bool:
    """Renew the lease, and say whether the job is still wanted of this worker."""
    return bool(_held(job).update(heartbeat=Now(), **progress))


def run(job: Job) -> None:
    told = 0.0

    def progress(task: str, done: int, total: int) -> None:
        nonlocal told
        if not done or time.monotonic() - told > 0.5:
            told = time.monotonic()
            if not beat(job, task=task, done=done, total=total):
                raise _Unwanted

    try:
        with heard_by(progress):
            while not _attempt(job):
                progress("Starting again, since a case has changed", 0, 0)
    except _Unwanted:
        pass
    except WorkupError as error:
        _held(job).update(state=Job.State.FAILED, failure=str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("A job failed")
        failure = f"Workup itself failed ({type(error).__name__}). The server's log says where."
        _held(job).update(state=Job.State.FAILED, failure=failure)


def _attempt(job: Job) -> bool:
    """False if a case was erased or corrected meanwhile. Nothing that was learned from it is then kept."""
    began = timezone.now()
    with TemporaryDirectory() as name:
        fitted = WORK[job.kind](job, Path(name))
        fitted.result.save(Path(name))
        with transaction.atomic():
            if is_sound := learning.are_unchanged(job.study, fitted.cases):
                _keep(job, fitted, Path(name), began)
    return is_sound


def _keep(job: Job, fitted: Fitted, folder: Path, began: datetime) -> None:
    if not _held(job).update(state=Job.State.DONE):
        raise _Unwanted
    version = versions.add(
        job.study,
        fitted.result.model,
        (folder / "model.workup").read_bytes(),
        job.author,
        origin=fitted.origin,
        report_id=store((folder / "report.html").read_bytes()),
        metrics=versions.metrics_of(fitted.result),
        findings=[finding.message for finding in fitted.result.findings],
        knowledge_id=fitted.knowledge_id if fitted.result.model.rules else None,
        job=job,
        sought=began,
        before=fitted.before,
    )
    inherited = fitted.base.cases.values_list("pk", flat=True) if fitted.base else ()
    version.cases.add(*inherited, *fitted.cases)
    overlap.note(version, fitted.in_table)
    if job.order.get("approve") and version.number == 1:
        versions.make_live(job.study, version, None, None)
