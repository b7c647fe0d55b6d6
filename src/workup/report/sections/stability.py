"""How far one patient's prediction depends on the luck of the sample."""

from collections.abc import Iterator

from workup.report.document import Block, Paragraph
from workup.report.subject import Subject
from workup.report.wording import percent, significant


def stability(subject: Subject) -> Iterator[Block]:
    if not (found := subject.details.instability):
        return
    from workup.report.charts.performance import instability

    outcome, risks = subject.model.outcome, bool(subject.kind.n_levels)
    change = (
        f"{100 * found.mean_change:.1f} percentage points"
        if risks
        else f"{significant(found.mean_change, 2)} {outcome.unit}".strip()
    )
    among = (
        f"When the whole procedure is repeated on {found.refits} bootstrap samples"
        if found.source == "bootstrap"
        else f"Between the {found.refits} repeats of the validation"
    )
    moved = {"continuous": "prediction", "binary": "risk", "ordinal": "risk at each cut"}.get(
        outcome.kind, "risk of each class"
    )
    text = f"{among}, one patient's {moved} moves by {change} on average"
    if found.changed_call is not None:
        text += f", and the diagnosis changes {percent(found.changed_call)} of the time"
    yield Paragraph(text + ".")
    if found.source != "bootstrap":
        yield Paragraph(
            "This is a floor: those fits share most of their patients, and a new sample would move predictions "
            "further."
            + " The option --thorough measures that, by the bootstrap."
            * (subject.results.task == "fit"),
            "note",
        )
    what = "Predicted risk" if risks else "Prediction"
    what += (
        f" of {outcome.name} = {subject.kind.event_names(outcome.levels)[found.event]}"
        if subject.kind.n_levels > 2
        else ""
    )
    yield instability(found, what, risks)
