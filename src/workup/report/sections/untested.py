"""Who was tested, and how the model does on everyone before any test."""

from collections.abc import Iterator, Sequence

from workup.report.cells import estimates, named, number, share
from workup.report.document import Block, Cell, Paragraph, Table
from workup.report.subject import Subject
from workup.report.wording import METRICS, in_words


def untested(subject: Subject) -> Iterator[Block]:
    results = subject.results
    if not (found := results.untested):
        return
    yield Paragraph(
        "Some tests were not done at random. The model is never told who was tested, since a test that is not done yet "
        "at the bedside does not mean what it meant in these records. A patient without a result is treated as any "
        "patient with the same other values, whether or not the test would have been ordered."
    )
    rows: list[Sequence[Cell]] = [
        [
            named(one.variable, subject.label(one.variable)),
            share(one.share),
            f"{subject.outcome} = {one.level}" if one.level else f"Mean {subject.outcome}",
            *(share(mean) if one.level else number(mean) for mean in (one.tested, one.untested)),
        ]
        for one in found.ordered
    ]
    headings = ["Variable", "Known in", "Outcome", "Where known", "Where not"]
    yield Table("untested", "Tests whose ordering goes with the outcome", headings, rows)
    if not found.metrics:
        return
    wanted = (
        subject.kind.skill_name,
        "calibration_slope",
        "calibration_in_the_large",
        subject.kind.loss_name,
    )
    rows = [
        [METRICS[name][0], *estimates(name, [results.metrics[name], found.metrics[name]])]
        for name in wanted
        if name in found.metrics
    ]
    note = f"With 95% intervals, on all the patients. The history is {in_words([*map(subject.label, found.history)])}."
    headings = ["Measure", "With the results that each had", "From the history alone"]
    yield Table("history", "Performance before any test", headings, rows, note)
