"""What the model leans on, and in which direction."""

from collections.abc import Iterator

from workup.evidence.metric import Interval
from workup.report.cells import estimates, named
from workup.report.diagrams.intervals import Row, interval_plot
from workup.report.diagrams.multiples import effects
from workup.report.document import Block, Paragraph, Picture, Table
from workup.report.subject import Subject
from workup.report.wording import exact_percent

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
        caption += f" The {_MOST_DRAWN} highest of {len(rows):,}." * (len(rows) > _MOST_DRAWN)
        svg = interval_plot(rows[:_MOST_DRAWN], "Rise in loss", 0, shown=exact_percent)
        yield Picture("importance", "What the model leans on", caption, svg, wide=True)
        yield Table(
            "importance",
            "Each predictor's importance",
            ["Predictor", "Rise in loss when shuffled (95% interval)"],
            [
                [named(one.variable, subject.label(one.variable)), cell]
                for one, cell in zip(found, cells, strict=True)
            ],
            in_page=False,
        )
    if shown := subject.details.effects:
        axis = "Predicted risk" if outcome.levels else f"Predicted {subject.outcome}"
        yield effects(shown, subject.variables, subject.events_drawn, axis)
        some = f"Effects are shown for {len(shown)} of the {len(subject.variables)} predictors."
        if note := f"{some * (len(shown) < len(subject.variables))} {subject.events_note}".strip():
            yield Paragraph(note, "note")
