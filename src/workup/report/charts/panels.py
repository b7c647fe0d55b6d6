"""Figures of the choice of tests."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from workup.report.charts.canvas import REFERENCE, chart, percentages, with_intervals
from workup.report.document import Picture
from workup.report.style import BLUE, GREEN, INK, ORANGE

if TYPE_CHECKING:
    from workup.evidence.panels.panel import Panels, Pca


def against_cost(panels: "Panels", metric: str, label: str) -> Picture:
    # The second way is set a hair to the right, or equal prices would hide its intervals.
    aside = 0.003 * panels.stepwise[-1].cost
    ways: list[tuple[Sequence[Any], float, str, dict[str, Any]]] = [
        (panels.by_pca, aside, "s--", {"color": ORANGE, "label": "Ranked by PCA", "linewidth": 1.1}),
        (panels.stepwise, 0, "o-", {"color": BLUE, "label": "Stepwise search"}),
        ([panels.recommended], -aside, "*", {"color": INK, "label": "Recommended", "markersize": 11}),
    ]
    if panels.strategy:
        style = {"color": GREEN, "label": "One test at a time (mean cost)", "markersize": 6}
        ways.append(([panels.strategy], 0, "D", style))

    def draw(axes: Axes) -> None:
        for points, shift, form, style in ways:
            with_intervals(
                axes,
                [one.cost + shift for one in points],
                [one.metrics[metric] for one in points],
                form,
                **style,
            )
        axes.set(xlabel="Cost of the tests" if panels.priced else "Number of tests", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=not panels.priced, steps=[1, 2, 5, 10]))
        axes.legend(loc="lower right")

    caption = (
        "On held-out patients, with 95% intervals. Each resample chose its own tests, and for the star its own "
        "price too, so the star may lie off the line."
    )
    return chart("cost", "Performance against cost", caption, draw, 3.8, wide=True)


def scree(pca: "Pca") -> Picture:
    def draw(axes: Axes) -> None:
        places = np.arange(1, len(pca.eigenvalues) + 1)
        axes.bar(
            places, np.diff(pca.cumulative_share, prepend=0), color=BLUE, alpha=0.5, label="Each component"
        )
        axes.plot(places, pca.cumulative_share, "o-", color=BLUE, markersize=3, label="Cumulative")
        axes.axvline(len(pca.loadings[0]) + 0.5, **REFERENCE, label="Kept up to here")
        axes.set(xlabel="Component", ylabel="Share of the variance")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        percentages(axes.yaxis)
        axes.legend(loc="center right")

    return chart("pca", "Principal components", "Of the correlation matrix.", draw, 3, wide=True)
