"""How well the model did on patients that it had not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from workup.evidence.curves import event_curves, scatter
from workup.evidence.metric import Interval
from workup.report.cells import count, estimates, fixed, ratio_estimate
from workup.report.diagrams.intervals import Row, interval_plot
from workup.report.document import Block, Cell, Heading, Label, Number, Paragraph, Picture, Table
from workup.report.subject import Subject
from workup.report.wording import METRICS, metric_rows, percent, significant, with_interval

_MOST_EVENTS, _MOST_GROUPS_DRAWN = 6, 40
FEWEST_IN_GROUP = 10
"""With fewer rows the intervals do not hold, and the figures come near to describing single patients."""


def performance(subject: Subject) -> Iterator[Block]:
    results, validation = subject.results, subject.results.validation
    if not results.metrics:
        return
    how = f"Validated by {validation.description}."
    if validation.resamples:
        how += (
            f" Every step of fitting was repeated each time; {validation.failed or 'none'} of the "
            f"{validation.resamples:,} refits failed."
        )
    if results.events is not None:
        how += f" A patient is called positive at a risk of {100 * results.threshold:g}% or more."
    if subject.study.prevalence:
        how += f" The figures are for a population in which {percent(subject.study.prevalence)} have the outcome."
    yield Paragraph(how)
    apparent = any(one.apparent is not None for one in results.metrics.values())
    rows: list[Sequence[Cell]] = []
    for row in metric_rows(results):
        one = results.metrics[row.name]
        cells = [
            Number(row.estimate, {"": one.estimate}),
            Number(row.interval, {"low": one.low, "high": one.high}),
            Number(row.baseline, {"": one.baseline}),
            Number(row.apparent, {"": one.apparent}),
        ]
        rows.append([Label(row.label, row.meaning), *cells[: 3 + apparent]])
    note = "“No information” gives every patient the same prediction."
    note += (
        " “Apparent” is measured on the patients that the model was fitted on, and flatters it." * apparent
    )
    headings = ["Measure", "Validated", "95% interval", "No information", "Apparent"][: 4 + apparent]
    yield Table("performance", "Performance", headings, rows, note)
    yield from _curves(subject)
    yield from _cuts(subject)
    yield from _rival(subject)


def _curves(subject: Subject) -> Iterator[Picture]:
    from workup.report.charts import performance as charts

    held_out, outcome, patients = (
        subject.analysis.held_out,
        subject.model.outcome,
        subject.analysis.cohort.patients,
    )
    assert held_out
    if not outcome.levels:
        points = scatter(held_out, patients)
        yield from (
            charts.predicted_against_observed(points, outcome.unit),
            charts.residuals(points, outcome.unit),
        )
    elif events := event_curves(held_out, subject.kind, outcome.levels, patients):
        yield charts.roc(events, alone=len(outcome.levels) > 2)
        events = [replace(one, name=f"{outcome.name} = {one.name}") for one in events]
        commonest = [one.name for one in sorted(events, key=lambda one: -one.prevalence)[:_MOST_EVENTS]]
        for event in (one for one in events if one.name in commonest):
            yield from (
                draw(event, len(outcome.levels) > 2) for draw in (charts.calibration, charts.decision)
            )


def _cuts(subject: Subject) -> Iterator[Block]:
    cuts, confusion, outcome = subject.details.cuts, subject.results.confusion, subject.model.outcome
    if cuts:
        names = ("auc", "calibration_slope", "calibration_in_the_large")
        columns = [estimates(name, [cut.metrics[name] for cut in cuts]) for name in names]
        yield Table(
            "cuts",
            "At each cut between grades" if outcome.kind == "ordinal" else "Each class against the rest",
            [subject.outcome, "Rows", *(METRICS[name][0] for name in names)],
            [[cut.event, count(cut.rows), *cells] for cut, *cells in zip(cuts, *columns, strict=True)],
            "With 95% intervals." + _uncorrected(subject),
        )
    if confusion:
        whole = all(float(cell).is_integer() for row in confusion for cell in row)
        rows: list[Sequence[Cell]] = []
        for index, (level, counts) in enumerate(zip(outcome.levels, confusion, strict=True)):
            right = (
                Number(percent(counts[index] / sum(counts)), {"": counts[index] / sum(counts)})
                if sum(counts)
                else ""
            )
            rows.append([level, *(fixed(cell, int(not whole)) for cell in counts), right])
        headings = ["True level", *(f"Called {level}" for level in outcome.levels), "Right"]
        note = (
            "Each patient is called by their most probable level."
            + " Counts are averaged over repeats." * (not whole)
        )
        yield Table("confusion", "Confusion matrix", headings, rows, note)


def _rival(subject: Subject) -> Iterator[Block]:
    if not (rival := subject.results.rival):
        return
    gap = rival.difference
    judged = (
        "is better than"
        if (gap.low or 0) > 0
        else "is worse than"
        if (gap.high or 0) < 0
        else "cannot be told from"
    )
    yield Heading("Against the existing score")
    yield Paragraph(f"On the {rival.rows:,} rows that have both, the model {judged} {rival.column}.")
    cells = estimates(rival.metric, [rival.ours, rival.theirs, gap])
    rows = list(zip(["The model", rival.column, "Difference, paired"], cells, strict=True))
    yield Table(
        "existing-score",
        "The model and the existing score",
        ["Score", f"{subject.skill} (95% interval)"],
        rows,
    )


def _uncorrected(subject: Subject) -> str:
    by_optimism = "optimism" in subject.results.validation.description
    return " From out-of-bag predictions, so they may differ from the corrected figures." * by_optimism


def thresholds(subject: Subject) -> Iterator[Block]:
    found, use = subject.details.thresholds, subject.model.use
    if not found:
        return
    yield Paragraph(
        "A lower threshold misses fewer cases and alarms more patients. Which is right is a clinical choice."
    )
    shares = {
        "positive": "Called positive",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "ppv": "PPV",
        "npv": "NPV",
    }
    columns = [
        estimates(name, [one.metrics[name] for one in found], like=found[len(found) // 2].metrics["positive"])
        for name in shares
    ]
    columns += [
        [ratio_estimate(one.metrics[name]) for one in found] for name in ("lr_positive", "lr_negative")
    ]
    yield Table(
        "thresholds",
        "The model as a test, at each threshold",
        ["Risk at least", *shares.values(), "LR+", "LR−"],
        [
            [Number(f"{100 * one.threshold:g}%", {"": one.threshold}), *cells]
            for one, *cells in zip(found, *columns, strict=True)
        ],
        "With 95% intervals. PPV and NPV are predictive values, and hold only at this prevalence; LR is the likelihood "
        "ratio. The study's own thresholds are shaded: one picked from this table would be flattered by it."
        + _uncorrected(subject),
        [
            index
            for index, one in enumerate(found)
            if one.threshold in (subject.results.threshold, *use.thresholds)
        ],
    )


def groups(subject: Subject) -> Iterator[Block]:
    found, kind = subject.results.groups, subject.kind
    if not found:
        return
    extra = {2: ("sensitivity", "specificity"), 0: ("rmse",)}.get(kind.n_levels, ("accuracy",))
    names = (kind.skill_name, "calibration_slope", "calibration_in_the_large", *extra)
    columns = [estimates(name, [one.metrics[name] for one in found]) for name in names]
    rows, drawn = list[Sequence[Cell]](), list[Row]()
    for by, members in groupby(zip(found, *columns, strict=True), lambda line: line[0].by):
        title = "Centre" if by == "centre" else subject.label(by)
        rows.append([title])
        drawn.append(Row(title))
        for group, *cells in members:
            events = [count(list(group.levels.values())[1])] if kind.n_levels == 2 else []
            if group.rows < FEWEST_IN_GROUP:
                rows.append(
                    [
                        Label(group.name, "too few", indented=True),
                        count(group.rows),
                        *[""] * len([*events, *cells]),
                    ]
                )
                continue
            rows.append([Label(group.name, indented=True), count(group.rows), *events, *cells])
            drawn.append(
                Row(f"{group.name} (n = {group.rows:,})", group.metrics[kind.skill_name], cells[0].text)
            )
    yield Paragraph(
        f"A pooled figure can hide a group that is served badly. {subject.skill} is also lower where patients are more "
        "alike, as within a band of age; calibration should hold everywhere."
    )
    overall: Interval = subject.results.metrics[kind.skill_name]
    if overall.estimate is not None and any(row.figure for row in drawn) and len(drawn) <= _MOST_GROUPS_DRAWN:
        caption = (
            "With 95% intervals. The dashed line is the figure for all patients, "
            f"{with_interval(kind.skill_name, overall)}."
        )
        svg = interval_plot(drawn, subject.skill, overall.estimate, least=-1)
        yield Picture("subgroups", f"{subject.skill} by group", caption, svg, wide=True)
    headings = ["Group", "Rows", *["Events"] * (kind.n_levels == 2), *(METRICS[name][0] for name in names)]
    note = "With 95% intervals. A figure is undefined where a group lacks the patients that it needs."
    yield Table("subgroups", "Performance by group", headings, rows, note + _uncorrected(subject))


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
    text = f"{among}, one patient's {'risk' if risks else 'prediction'} moves by {change} on average"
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
