"""Whether there were enough patients, and whether more would help."""

from collections.abc import Iterator

import numpy as np

from workup.report.cells import BLANK, count, estimates
from workup.report.document import Block, Heading, Paragraph, Table
from workup.report.subject import Subject
from workup.report.wording import percent
from workup.tables.names import counted

_ENOUGH_TO_VALIDATE = 100


def size_to_develop(patients: int, needed: int, parameters: int) -> Iterator[Block]:
    judged = "enough" if patients >= needed else f"too few: {percent(patients / needed)} of that"
    yield Paragraph(
        f"Riley's criteria ask for {needed:,} patients to estimate {counted(parameters, 'parameter')}. The "
        f"{patients:,} here are {judged}."
    )
    yield Paragraph(
        "The criteria limit overfitting and ask for a precise overall figure. They assume a regression that explains "
        "15% of the variation: a stronger model needs fewer patients, and a more flexible one more.",
        "note",
    )


def sample_size(subject: Subject) -> Iterator[Block]:
    results = subject.results
    if size := subject.details.sample_size:
        yield from size_to_develop(results.patients, **size)
    else:
        cohort = subject.analysis.cohort
        having = (cohort.patients[cohort.y == level] for level in range(len(results.levels)))
        fewest = min((np.count_nonzero(np.bincount(own)) for own in having), default=results.patients)
        yield Paragraph(
            f"A common rule asks for {_ENOUGH_TO_VALIDATE} patients{' with each outcome' * bool(results.levels)} to "
            f"validate a model. {'The rarest outcome has' if results.levels else 'There are'} {fewest:,}, which "
            f"{'meets' if fewest >= _ENOUGH_TO_VALIDATE else 'falls short of'} it. The intervals are the better guide."
        )
    if results.thorough:
        yield from _learning_curve(subject)


def _learning_curve(subject: Subject) -> Iterator[Block]:
    from workup.report.charts.training import learning_curve

    assert subject.results.thorough
    sizes, kind = subject.results.thorough.learning_curve, subject.kind
    half = next((one.excess_loss for one in sizes if one.share == 0.5), None)
    if half is None:
        return
    yield Heading("Would more patients help?")
    yield Paragraph(
        "Probably: with half as many, the model did clearly worse."
        if (half.low or 0) > 0
        else "With half as many the model did no worse than chance can explain, so more may not raise its average "
        "performance much. They would still make each patient's prediction steadier."
    )
    yield learning_curve(sizes, kind.skill_name, subject.skill)
    columns = [
        estimates(name, [one.metrics[name] for one in sizes]) for name in (kind.skill_name, kind.loss_name)
    ]
    columns.append([*estimates(kind.loss_name, [one.excess_loss for one in sizes[:-1]]), BLANK])
    yield Table(
        "learning-curve",
        "Performance by the number of patients fitted on",
        ["Patients", subject.skill, subject.loss, "Excess loss, paired"],
        list(zip((count(one.patients) for one in sizes), *columns, strict=True)),
        "With 95% intervals, on held-out patients.",
    )
