"""The figures of held-out predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from workup.evidence.curves import Calibration, EventCurves, Scatter
from workup.evidence.instability import Instability
from workup.report.charts.canvas import REFERENCE, chart, percentages
from workup.report.document import Picture
from workup.report.style import BLUE, DASHES, GREY, ORANGE, short

_DOTS: dict[str, Any] = {"color": GREY, "markersize": 3, "alpha": 0.4, "markeredgewidth": 0}


def roc(events: list[EventCurves], named: bool, note: str) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], **REFERENCE, label="No information")
        for event, dashes in zip(events, DASHES, strict=False):
            # Matplotlib leaves out of a legend any label that starts with an underscore.
            label = "\u200b" + short(event.name, 24) if named else "Model"
            axes.plot(event.false_positive_rate, event.sensitivity, dashes=dashes, label=label)
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(-0.01, 1), ylim=(0, 1.01))
        percentages(axes.xaxis, axes.yaxis)
        axes.legend(loc="lower right")

    return chart(
        "roc",
        "ROC curve",
        f"The nearer the top left corner, the better patients are told apart. {note}".strip(),
        draw,
        alone=named,
    )


def calibration(event: EventCurves, named: bool) -> Picture:
    curve = event.calibration

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], **REFERENCE, label="Ideal")
        _smooth(axes, curve)
        axes.plot(*curve.points, "o", color=BLUE, markersize=3.5, clip_on=False)
        top = min(
            1.0, 1.2 * max(curve.predicted[-1], np.fmax.reduce(curve.observed, initial=0), curve.points.max())
        )
        axes.set(xlabel="Predicted risk", ylabel="Observed frequency", xlim=(0, top), ylim=(0, top))
        percentages(axes.xaxis, axes.yaxis)
        axes.legend(loc="lower right" if np.diff(curve.points.mean(1)) > 0 else "upper left")

    caption = (
        "On the diagonal, events happen as often as predicted. Lowess with a 95% band, where there are "
        "patients; dots are tenths of them."
    )
    return chart(
        "calibration", "Calibration" + f": {event.name}" * named, caption, draw, 2.9 if named else 3.5
    )


def decision(event: EventCurves, named: bool) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot(event.thresholds, event.net_benefit, label="Model")
        axes.plot(event.thresholds, event.treat_all, "--", color=ORANGE, linewidth=1.2, label="Treat all")
        axes.axhline(0, color=GREY, linewidth=1, label="Treat none")
        right = min(
            0.99 if event.prevalence > 0.8 else 0.95,
            1.2 * max(event.calibration.predicted[-1], event.prevalence),
        )
        axes.set(xlabel="Risk at which one would treat", ylabel="Net benefit", xlim=(0, right))
        axes.set_ylim(-0.15 * event.prevalence, 1.25 * event.prevalence)
        percentages(axes.xaxis)
        axes.legend(loc="upper center", ncols=3, columnspacing=1, handlelength=1.5, borderaxespad=0)

    caption = "The model helps at the thresholds where its line is above both others."
    return chart(
        "decision",
        "Decision curve" + f": {event.name}" * named,
        caption,
        draw,
        2.9 if named else 2.8,
        wide=not named,
    )


def predicted_against_observed(scatter: Scatter, unit: str) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot(scatter.predicted, scatter.observed, "o", **_DOTS)
        ends = [extreme([scatter.predicted, scatter.observed]) for extreme in (np.min, np.max)]
        axes.plot(ends, ends, **REFERENCE, label="Ideal")
        _smooth(axes, scatter.calibration)
        axes.set(xlabel=_in("Predicted", unit), ylabel=_in("Observed", unit))
        axes.legend(loc="lower right")

    caption = f"The dots are {len(scatter.observed):,} of the held-out predictions. Lowess with a 95% band."
    return chart("predicted", "Predicted against observed", caption, draw)


def residuals(scatter: Scatter, unit: str) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot(scatter.predicted, scatter.observed - scatter.predicted, "o", **_DOTS)
        axes.axhline(0, **REFERENCE)
        _smooth(axes, scatter.calibration, less_predicted=True)
        axes.set(xlabel=_in("Predicted", unit), ylabel=_in("Observed − predicted", unit))

    return chart("residuals", "Residuals", "A bend shows a missed curve; a funnel, errors that grow.", draw)


def instability(found: Instability, what: str, risks: bool) -> Picture:
    def draw(axes: Axes) -> None:
        axes.fill_between(
            found.predicted, found.low, found.high, alpha=0.25, linewidth=0, label="95% of refits"
        )
        axes.plot(found.predicted, found.predicted, **REFERENCE, label="No change")
        axes.set(xlabel=short(what, 44), ylabel="From a refit")
        if risks:
            percentages(axes.xaxis, axes.yaxis)
        axes.legend(loc="upper left")

    caption = "Find a patient's prediction along the bottom; the band is where refits put it."
    return chart("instability", "Instability of a prediction", caption, draw, 3.2, alone=True)


def _smooth(axes: Axes, curve: Calibration, less_predicted: bool = False) -> None:
    offset = curve.predicted if less_predicted else 0
    axes.plot(curve.predicted, curve.observed - offset, color=BLUE, label="Model")
    axes.fill_between(
        curve.predicted, curve.low - offset, curve.high - offset, color=BLUE, alpha=0.15, linewidth=0
    )


def _in(label: str, unit: str) -> str:
    return label + f" ({short(unit, 18)})" * bool(unit)
