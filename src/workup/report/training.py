"""Figures of how a model was fitted, and of what it leans on."""

from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from workup.evidence.importance import Importance
from workup.model.filling import SHARES, Filling
from workup.report.canvas import COLOURS, GREY, Picture, picture, short

MOST_VARIABLES = 20


def curves(record: dict[str, list[float]]) -> list[Picture]:
    found = [_cost(record["cost"])] if "cost" in record else []
    return found + [
        _network(record, measure) for measure in ("loss", "accuracy") if f"training_{measure}" in record
    ]


def _cost(costs: list[float]) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot(np.arange(1, len(costs) + 1), costs)
        axes.set(xlabel="Iteration", ylabel="Cost")

    caption = f"Mean training loss, with any penalty: {costs[0]:.6f} first, {costs[-1]:.6f} last."
    return picture("Gradient descent", caption, draw)


def _network(record: dict[str, list[float]], measure: str) -> Picture:
    def draw(axes: Axes) -> None:
        for side, label in (("training", "Training rows (apparent)"), ("validation", "Validation rows")):
            values = record[f"{side}_{measure}"]
            axes.plot(np.arange(1, len(values) + 1), values, label=label)
        axes.axvline(record["epoch"][0], color=GREY, linestyle="--", linewidth=1, label="Epoch kept")
        axes.set(xlabel="Epoch", ylabel=measure.capitalize())
        axes.legend()

    caption = "Averaged over the networks. The validation rows guide the fit, so this is no validated figure."
    return picture(f"{measure.capitalize()} by epoch", caption, draw)


def importance(importances: tuple[Importance, ...]) -> Picture:
    shown = importances[:MOST_VARIABLES][::-1]

    def draw(axes: Axes) -> None:
        places = range(len(shown))
        axes.hlines(
            places, [one.low for one in shown], [one.high for one in shown], COLOURS[0], linewidth=1.2
        )
        axes.plot([one.estimate for one in shown], places, "o", markersize=4)
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set_yticks(places, [short(one.variable, 18) for one in shown])
        axes.set(xlabel="Rise in loss when shuffled", ylim=(-0.7, len(shown) - 0.3))
        axes.xaxis.set_major_formatter(PercentFormatter(1))

    caption = "On held-out patients, as a share of the loss with no information; 95% intervals."
    caption += f" The first {len(shown)} of {len(importances)}." * (len(shown) < len(importances))
    return picture(
        "What the model leans on", caption, draw, (4.2, max(1.6, 0.7 + 0.19 * len(shown))), left=1.35
    )


def normal_plot(filling: Filling) -> Picture:
    normal = [NormalDist().inv_cdf(share) for share in SHARES]

    def draw(axes: Axes) -> None:
        before = filling.before
        axes.plot(
            normal, before.mean + before.sd * np.array(normal), "--", color=GREY, linewidth=1, label="Normal"
        )
        axes.plot(normal, before.quantiles, "o", markersize=3, label="Measured")
        axes.plot(normal, filling.after.quantiles, "x", markersize=4, label="With gaps filled")
        axes.set(xlabel="Normal quantile", ylabel=short(filling.variable))
        axes.legend()

    return picture(
        f"Normal probability plot of {filling.variable}", "Before and after filling.", draw, (4.2, 3)
    )
