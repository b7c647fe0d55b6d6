"""Figures of how a model was fitted."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes

from workup.evidence.learning_curve import AtSize
from workup.model.filling import SHARES, Filling
from workup.report.charts.canvas import REFERENCE, chart, percentages, with_intervals
from workup.report.document import Picture
from workup.report.style import GREY, ORANGE, short


def cost(costs: list[float]) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot(np.arange(1, len(costs) + 1), costs)
        axes.set(xlabel="Iteration", ylabel="Cost")

    caption = f"Mean training loss, with any penalty: {costs[0]:.6f} first, {costs[-1]:.6f} last."
    return chart("cost", "Gradient descent", caption, draw, 3)


def by_epoch(record: dict[str, list[float]], measure: str) -> Picture:
    def draw(axes: Axes) -> None:
        for side, label, style in (
            ("training", "Training rows (apparent)", "--"),
            ("validation", "Validation rows", "-"),
        ):
            values = record[f"{side}_{measure}"]
            axes.plot(np.arange(1, len(values) + 1), values, style, label=label)
        axes.axvline(record["epoch"][0], color=GREY, linewidth=1, linestyle=":", label="Epoch kept")
        axes.set(xlabel="Epoch", ylabel=measure.capitalize())
        if measure == "accuracy":
            percentages(axes.yaxis)
        axes.legend(loc="upper right" if measure == "loss" else "lower right")

    caption = "Averaged over the networks. The validation rows guide the fit, so this is no validated figure."
    return chart(f"{measure}-by-epoch", f"{measure.capitalize()} by epoch", caption, draw, 3)


def learning_curve(sizes: Sequence[AtSize], metric: str, label: str) -> Picture:
    def draw(axes: Axes) -> None:
        with_intervals(axes, [one.patients for one in sizes], [one.metrics[metric] for one in sizes], "o-")
        axes.set(xlabel="Patients fitted on", ylabel=label, xlim=(0, None))

    caption = "On held-out patients, with 95% intervals. A curve that has not levelled off asks for more."
    return chart("learning-curve", "Learning curve", caption, draw, 3.2, alone=True)


def normal_plot(filling: Filling, label: str) -> Picture:
    normal, before = np.array([NormalDist().inv_cdf(share) for share in SHARES]), filling.before

    def draw(axes: Axes) -> None:
        axes.plot(normal, before.mean + before.sd * normal, **REFERENCE, label="Normal")
        axes.plot(normal, before.quantiles, "o", markersize=3, label="Measured")
        axes.plot(normal, filling.after.quantiles, "x", color=ORANGE, markersize=4, label="With gaps filled")
        axes.set(xlabel="Normal quantile", ylabel=short(label))
        axes.legend(loc="upper left")

    return chart("normal-plot", f"Normal probability plot: {label}", "Before and after filling.", draw, 3)
