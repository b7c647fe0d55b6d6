"""The learners or settings compared, and how the final fit went."""

from collections.abc import Iterator, Mapping, Sequence

from workup.evidence.comparison import Compared
from workup.evidence.metric import Interval
from workup.report.cells import BLANK, estimates, share
from workup.report.document import Block, Cell, Label, Paragraph, Table
from workup.report.subject import Subject
from workup.report.wording import beyond_chance

OF_RULES = ("rules and data", "rules alone", "data alone")


def side_by_side(
    subject: Subject, own: str, others: Sequence[Compared], metrics: Mapping[str, Interval] | None = None
) -> tuple[list[str], list[list[Cell]]]:
    """The headings and rows of a table: the delivered procedure, then each of the others."""
    kind = subject.kind
    metrics = metrics or subject.results.metrics
    columns = [
        estimates(name, [metrics[name], *(one.metrics[name] for one in others)])
        for name in (kind.skill_name, kind.loss_name)
    ]
    columns.append([BLANK, *estimates(kind.loss_name, [one.excess_loss for one in others])])
    titles = [
        own,
        *(one.name[:1].upper() + one.name[1:] if "=" not in one.name else one.name for one in others),
    ]
    return [subject.skill, subject.loss, "Excess loss, paired"], [
        list(row) for row in zip(titles, *columns, strict=True)
    ]


def compared_with(excess: Interval) -> str:
    """How the delivered procedure stands to one with this excess loss."""
    return beyond_chance(excess, "clearly better than", "clearly worse than", "within chance of")


def comparison(subject: Subject) -> Iterator[Block]:
    results = subject.results
    others = [one for one in results.comparison if one.name not in OF_RULES]
    if not others or results.task != "fit":
        return
    blend = subject.study.model.name == "auto"
    said = [one.message for one in results.findings if one.code in ("regression-suffices", "blend-is-better")]
    flattered = (
        "The best line is flattered by being the best of many; the first line allows for the choosing."
    )
    if said or not blend:
        yield Paragraph(said[0] if blend else flattered)
    headings, rows = side_by_side(subject, "The blend" if blend else "Choosing inside each fit", others)
    for row, weight in zip(rows, [BLANK, *(share(one.weight) for one in others)], strict=True):
        row.append(weight)
    if not blend:
        delivered = results.training["weights"].index(1)
        rows[1 + delivered][0] = Label(others[delivered].name, "delivered")
    yield Table(
        "comparison",
        f"{'Learners' if blend else 'Settings'} on the same resamples",
        ["Learner" if blend else "Setting", *headings, "Mean weight" if blend else "Chosen in"],
        rows,
        "With 95% intervals. An excess loss above 0 is worse than the first line; if its interval includes 0, it "
        "could be chance.",
        [0],
    )


def training(subject: Subject) -> Iterator[Block]:
    record = subject.results.training
    if record.keys() & {"cost", "training_loss"}:
        from workup.report.charts import training as charts

        if "cost" in record:
            yield charts.cost(record["cost"])
        yield from (
            charts.by_epoch(record, name) for name in ("loss", "accuracy") if f"training_{name}" in record
        )
