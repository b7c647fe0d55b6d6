"""The paper points score, and what it loses."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from workup.report.cells import count, estimates, share, titled
from workup.report.document import Block, Cell, Formula, Label, Number, Paragraph, Table
from workup.report.subject import Subject
from workup.report.wording import METRICS, beyond_chance, percent, plain, with_interval
from workup.stats.points import Item
from workup.study.variables import Variable


def points(subject: Subject) -> Iterator[Block]:
    thorough = subject.results.thorough
    if not thorough or not (score := thorough.points):
        return
    card, gap = score.card, score.difference["auc"]
    judged = beyond_chance(gap, "a clear gain", "a clear loss", "which could be chance")
    yield Paragraph(
        "The score is a logistic regression rounded to whole points. Its AUC is "
        f"{with_interval('auc', score.metrics['auc'])}. "
        f"It differs from the full model's by {with_interval('auc', gap)}, {judged}."
    )
    rows: list[Sequence[Cell]] = []
    for variable, item in zip(subject.model.variables, card.items, strict=True):
        if any(item.points):
            rows.append([titled(variable.label, variable.unit)])
            bands = [*_bands(variable, item), ("not known", item.if_unknown)]
            rows += [[Label(band, indented=True), count(worth)] for band, worth in bands]
    note = "Add one line from each group. Predictors that earn no points are left out."
    yield Table("points", "Points", ["Finding", "Points"], rows, note)
    totals = np.arange(sum(max(item.points) for item in card.items) + 1)
    runs = [
        list(run)
        for _, run in groupby(enumerate(card.risk(totals * 1.0).tolist()), lambda one: _rounded(one[1]))
    ]
    risks: list[Sequence[Cell]] = [
        [str(run[0][0]), share(run[0][1])]
        if len(run) == 1
        else [f"{run[0][0]} to {run[-1][0]}", Number(_rounded(run[0][1]), {"": run[0][1], "to": run[-1][1]})]
        for run in runs
    ]
    yield Table("points-risk", "Risk for each total", ["Total", "Risk"], risks)
    yield Formula([[f"risk = 1 / (1 + exp(−({plain(card.intercept)} + {plain(card.per_point)} × total)))"]])
    lines: list[Sequence[Cell]] = [
        [METRICS[name][0], *estimates(name, [score.metrics[name], score.full[name], score.difference[name]])]
        for name in score.metrics
    ]
    note = f"With 95% intervals, by {thorough.validation}. Each fold drew up its own score."
    headings = ["Measure", "Points score", "Full model", "Difference, paired"]
    yield Table("points-performance", "The points score against the full model", headings, lines, note)


def _rounded(risk: float) -> str:
    return "<1%" if risk < 0.0095 else percent(risk)


def _bands(variable: Variable, item: Item) -> list[tuple[str, int]]:
    if variable.levels:
        return list(zip(variable.levels, item.points, strict=True))
    # Neighbouring bands with the same points are one band.
    steps = [index for index, (low, high) in enumerate(pairwise(item.points)) if low != high]
    cuts = [plain(item.cuts[index], 10) for index in steps]
    names = [f"under {cuts[0]}", *(f"{a} to under {b}" for a, b in pairwise(cuts)), f"{cuts[-1]} or more"]
    return list(zip(names, [item.points[0], *(item.points[index + 1] for index in steps)], strict=True))
