"""The figures of performance."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from workup.evidence.curves import Calibration, EventCurves, Scatter
from workup.report.canvas import COLOURS, GREY, Picture, picture, short


def roc(events: list[EventCurves]) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="No information")
        for event, label in zip(events, _labels(events), strict=True):
            axes.plot(event.false_positive_rate, event.sensitivity, label=label)
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(-0.01, 1), ylim=(0, 1.01))
        _percentages(axes)
        axes.legend(loc="lower right")

    caption = "The nearer the top left corner, the better the model tells patients apart."
    return picture("ROC curve", caption, draw)


def calibration(events: list[EventCurves]) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="Ideal")
        for event, label in zip(events, _labels(events), strict=True):
            _smooth(axes, event.calibration, label, band=len(events) == 1)
        if len(events) == 1:
            axes.plot(*events[0].calibration.points, "o", color=COLOURS[0], markersize=3.5, clip_on=False)
        ends = [max(one.calibration.predicted[-1], one.calibration.observed.max()) for one in events]
        top = min(1.0, 1.2 * max(ends))
        axes.set(xlabel="Predicted risk", ylabel="Observed frequency", xlim=(0, top), ylim=(0, top))
        _percentages(axes)
        axes.legend(loc="upper left")

    caption = "On the diagonal, events happen as often as predicted. "
    caption += (
        "The curves are lowess."
        if len(events) > 1
        else "Lowess with a 95% band; dots are tenths of the patients."
    )
    return picture("Calibration", caption, draw)


def decision(event: EventCurves, named: bool) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot(event.thresholds, event.net_benefit, label="Use the model")
        axes.plot(event.thresholds, event.treat_all, "--", color=COLOURS[1], linewidth=1.2, label="Treat all")
        axes.axhline(0, color=GREY, linewidth=1, label="Treat none")
        right = min(0.95, 1.2 * max(event.calibration.predicted[-1], event.prevalence))
        axes.set(xlabel="Risk at which one would treat", ylabel="Net benefit", xlim=(0, right))
        axes.set_ylim(-0.15 * event.prevalence, 1.25 * event.prevalence)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper right")

    caption = "The model helps at the thresholds where its line is above both others."
    return picture("Decision curve" + f": {event.name}" * named, caption, draw)


def predicted_against_observed(scatter: Scatter, unit: str) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot(
            scatter.predicted, scatter.observed, "o", color=GREY, markersize=3, alpha=0.4, markeredgewidth=0
        )
        ends = [extreme([scatter.predicted, scatter.observed]) for extreme in (np.min, np.max)]
        axes.plot(ends, ends, "--", color=GREY, linewidth=1, label="Ideal")
        _smooth(axes, scatter.calibration, "Model", band=True)
        axes.set(xlabel="Predicted" + f" ({short(unit)})" * bool(unit), ylabel="Observed")
        axes.legend(loc="upper left")

    caption = f"Each dot is one of {len(scatter.observed):,} held-out predictions. Lowess with a 95% band."
    return picture("Predicted against observed", caption, draw)


def _labels(events: list[EventCurves]) -> list[str | None]:
    """No more names than there are colours to tell them by."""
    if len(events) > len(COLOURS):
        return ["Each level", *[None] * (len(events) - 1)]
    # Matplotlib leaves out of a legend any label that starts with an underscore.
    return ["Model"] if len(events) == 1 else [" " + short(event.name, 24) for event in events]


def _smooth(axes: Axes, curve: Calibration, label: str | None, band: bool) -> None:
    (line,) = axes.plot(curve.predicted, curve.observed, label=label)
    if band:
        limits = curve.observed - curve.half_width, curve.observed + curve.half_width
        axes.fill_between(curve.predicted, *limits, color=line.get_color(), alpha=0.15, linewidth=0)


def _percentages(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
