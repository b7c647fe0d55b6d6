"""What the model leans on, and in which direction."""

from collections.abc import Iterator

from workup.evidence.metric import Interval
from workup.report.cells import estimates, named
from workup.report.diagrams.intervals import Row, interval_plot
from workup.report.diagrams.multiples import effects
from workup.report.document import Block, Paragraph, Picture, Table
from workup.report.subject import Subject

_MOST_DRAWN = 20


def predictors(subject: Subject) -> Iterator[Block]:
    found, outcome = subject.results.importance, subject.model.outcome
    if found:
        figures = [Interval(one.estimate, one.low, one.high) for one in found]
        cells = estimates("share", figures)
        rows = [
            Row(subject.label(one.variable), figure, cell.text)
            for one, figure, cell in zip(found, figures, cells, strict=True)
        ]
        caption = (
            "How much worse held-out predictions get when one predictor is shuffled between patients, as a share of "
            "the loss with no information; 95% intervals. Predictors that say the same thing share the credit."
        )
        svg = interval_plot(
            rows[:_MOST_DRAWN], "Rise in loss", 0, shown=lambda value: f"{100 * value:zg}%".replace("-", "−")
        )
        yield Picture("importance", "What the model leans on", caption, svg, wide=True)
        yield Table(
            "importance",
            "Each predictor's importance",
            ["Predictor", "Rise in loss when shuffled (95% interval)"],
            [
                [named(one.variable, subject.label(one.variable)), cell]
                for one, cell in zip(found, cells, strict=True)
            ],
            drawn=len(found) <= _MOST_DRAWN,
        )
    if shown := subject.details.effects:
        axis = "Predicted risk" if outcome.levels else f"Predicted {subject.outcome}"
        yield effects(shown, subject.variables, subject.kind.event_names(outcome.levels), axis)
        if len(shown) < len(subject.variables):
            yield Paragraph(
                f"Effects are drawn for {len(shown)} of the {len(subject.variables)} predictors.", "note"
            )
