"""What filling the gaps did to each number."""

from collections.abc import Iterator, Sequence

from workup.report.cells import count, named, titled
from workup.report.document import Block, Cell, Number, Table
from workup.report.subject import Subject
from workup.report.wording import p_value, significant


def filled_gaps(subject: Subject) -> Iterator[Block]:
    fillings = subject.results.filling
    if not fillings:
        return
    rows: list[Sequence[Cell]] = [
        [
            named(one.variable, subject.label(one.variable), subject.variables[one.variable].unit),
            count(one.gaps),
            *(
                Number(
                    f"{significant(sample.mean)} ({significant(sample.sd)})",
                    {"": sample.mean, "sd": sample.sd},
                )
                for sample in (one.before, one.after)
            ),
            Number(p_value(one.p), {"": one.p}),
        ]
        for one in fillings
    ]
    headings = ["Variable", "Gaps", "Measured: mean (SD)", "With gaps filled", "P (t-test)"]
    note = "A shift is no fault: patients who lack a test may differ from those who had it."
    yield Table("filling", "Numbers before and after filling their gaps", headings, rows, note)
    # A few gaps, or a count with few values, leave nothing to see in such a plot.
    plotted = [
        one
        for one in fillings
        if one.gaps >= subject.results.rows / 50 and len(set(one.before.quantiles)) > 5
    ]
    for one in sorted(plotted, key=lambda one: -one.gaps)[:4]:
        from workup.report.charts.training import normal_plot

        yield normal_plot(one, titled(subject.label(one.variable), subject.variables[one.variable].unit))
