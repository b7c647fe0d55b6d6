"""A fit in a few plain lines, for a terminal."""

from collections.abc import Sequence
from textwrap import fill, shorten
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size

from workup.evidence.analysis import Analysis
from workup.report.wording import METRICS, exact_percent, from_history, metric_rows, who, with_interval
from workup.stats.kinds import Kind
from workup.tables.names import counted

if TYPE_CHECKING:
    from workup.evidence.panels.panel import Panels
    from workup.evidence.panels.reduction import Disagreement


def summary_text(analysis: Analysis, width: int = 100) -> str:
    results = analysis.results
    studied = f"{who(results)}; {counted(len(results.predictors), 'predictor')}."
    lines = [fill(studied, width), fill(f"Model: {results.method}.", width)]
    if results.findings:
        lines += ["", "Assumed or found:"]
        lines += [
            fill(one.message, width, initial_indent="- ", subsequent_indent="  ") for one in results.findings
        ]
    rows = [row for row in metric_rows(results) if row.name in analysis.model.kind.headline]
    if rows:
        failed = f" ({results.validation.failed} failed)" * bool(results.validation.failed)
        lines += ["", f"Validated by {results.validation.description}{failed}:"]
        table: list[tuple[str, ...]] = [("", "Estimate", "95% interval", "No information")]
        lines += _aligned(table + [(row.label, row.estimate, row.interval, row.baseline) for row in rows])
        if results.events is not None:
            lines.append(
                f"  A patient is called positive at a risk of {exact_percent(results.threshold)} or more."
            )
    kind = analysis.model.kind
    if before_tests := from_history(results, kind.skill_name):
        lines += ["", fill(before_tests, width)]
    if centres := [group for group in results.groups if group.by == "centre"]:
        names = [name for name in (kind.skill_name, "calibration_in_the_large") if name in centres[0].metrics]
        table = [("Centre", "Rows", *(METRICS[name][0] for name in names))]
        table += [
            (one.name, f"{one.rows:,}", *(with_interval(name, one.metrics[name]) for name in names))
            for one in centres
        ]
        lines += ["", *_aligned(table)]
    if results.task == "update" and results.comparison:
        after, before = (
            with_interval(kind.loss_name, one.metrics[kind.loss_name]) for one in results.comparison
        )
        lines += ["", f"{METRICS[kind.loss_name][0]}: {before} before updating, and {after} after."]
    if rival := results.rival:
        ours, theirs, gap = (
            with_interval(rival.metric, one) for one in (rival.ours, rival.theirs, rival.difference)
        )
        figures = f"{METRICS[rival.metric][0]} is {ours} for the model, {theirs} for {rival.column}"
        lines += ["", fill(f"{figures}; paired difference {gap}.", width)]
    return "\n".join(lines).replace("−", "-")


def panel_text(
    panels: "Panels", kind: Kind, new: int, disagreements: "tuple[Disagreement, ...]", width: int
) -> str:
    skill, cost = kind.skill_name, "Cost" if panels.priced else "Tests"
    table, before = [(cost, METRICS[skill][0], "Adds")], set[str]()
    for point in panels.stepwise:
        added = shorten(
            ", ".join(test for test in point.tests if test not in before), width - 40, placeholder=" ..."
        )
        table.append((f"{point.cost:g}", with_interval(skill, point.metrics[skill]), added))
        before = set(point.tests)
    best, full = panels.recommended, panels.stepwise[-1]
    notes = [
        f"Recommended, as the cheapest within {panels.margin:g} of all tests: {', '.join(best.tests)} "
        f"({cost.lower()} {best.cost:g} of {full.cost:g})."
    ]
    if panels.strategy:
        notes.append(
            f"Ordering one test at a time until none is worth doing: mean {cost.lower()} {panels.strategy.cost:.4g}, "
            f"{METRICS[skill][0]} {with_interval(skill, panels.strategy.metrics[skill])}."
        )
    if new:
        differing = "; ".join(
            f"patient {one.patient}, {one.full} becomes {one.reduced}" for one in disagreements[:20]
        )
        notes.append(
            f"The diagnosis differs for {len(disagreements)} of {new} new patients"
            + f": {differing}" * bool(differing)
            + "; the report has the rest" * (len(disagreements) > 20)
            + "."
        )
    return "\n".join([*_aligned(table), "", *(fill(note, width) for note in notes)]).replace("−", "-")


def _aligned(table: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    return ["  " + "   ".join(map(set_cell_size, cells, widths)).rstrip() for cells in table]
