"""The model as a diagnostic test, at each threshold."""

from collections.abc import Iterator

from workup.report.cells import estimates, ratio_estimate
from workup.report.document import Block, Number, Paragraph, Table
from workup.report.sections.performance import uncorrected
from workup.report.subject import Subject
from workup.report.wording import exact_percent


def thresholds(subject: Subject) -> Iterator[Block]:
    found, use = subject.details.thresholds, subject.model.use
    if not found:
        return
    yield Paragraph(
        "A lower threshold misses fewer cases and alarms more patients. Which is right is a clinical choice."
    )
    shares = {
        "positive": "Called positive",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "ppv": "PPV",
        "npv": "NPV",
    }
    columns = [
        estimates(name, [one.metrics[name] for one in found], like=found[len(found) // 2].metrics["positive"])
        for name in shares
    ]
    columns += [
        [ratio_estimate(one.metrics[name]) for one in found] for name in ("lr_positive", "lr_negative")
    ]
    yield Table(
        "thresholds",
        "The model as a test, at each threshold",
        ["Risk at least", *shares.values(), "LR+", "LR−"],
        [
            [Number(exact_percent(one.threshold), {"": one.threshold}), *cells]
            for one, *cells in zip(found, *columns, strict=True)
        ],
        "With 95% intervals. PPV and NPV are predictive values, and hold only at this prevalence; LR is the likelihood "
        "ratio. The study's own thresholds are shaded: one picked from this table would be flattered by it."
        + uncorrected(subject),
        [
            index
            for index, one in enumerate(found)
            if one.threshold in (subject.results.threshold, *use.thresholds)
        ],
    )
