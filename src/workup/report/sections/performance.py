"""How well the model did on patients that it had not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from workup.evidence.curves import event_curves, scatter
from workup.report.cells import count, estimates, fixed
from workup.report.diagrams.confusion import confusion_picture
from workup.report.document import Block, Cell, Heading, Label, Number, Paragraph, Table
from workup.report.subject import Subject
from workup.report.wording import (
    METRICS,
    beyond_chance,
    exact_percent,
    metric_rows,
    percent,
)

_MOST_CALLS_ABREAST = 10


def performance(subject: Subject) -> Iterator[Block]:
    results, validation = subject.results, subject.results.validation
    if not results.metrics:
        return
    how = f"Validated by {validation.description}."
    if validation.resamples:
        how += f" {repeated(subject)}; {validation.failed or 'none'} of the {validation.resamples:,} refits failed."
    if results.events is not None:
        how += f" A patient is called positive at a risk of {exact_percent(results.threshold)} or more."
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
    if subject.kind.n_levels > 2:
        over = (
            "the cuts between grades" if results.kind == "ordinal" else "the classes, each against the rest"
        )
        note += f" The AUC and calibration are averaged over {over}; rare ones count for less."
    headings = ["Measure", "Validated", "95% interval", "No information", "Apparent"][: 4 + apparent]
    yield Table("performance", "Performance", headings, rows, note)
    yield from _curves(subject)
    yield from _cuts(subject)
    yield from _rival(subject)


def repeated(subject: Subject) -> str:
    """What each resample did again."""
    if not subject.developed:
        return "The update was chosen and fitted again in each resample"
    but = ", but not the earlier choice of predictors" * (subject.study.preselected and not subject.panels)
    return f"Every step of Workup's fitting was repeated in each resample{but}"


def _curves(subject: Subject) -> Iterator[Block]:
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
    else:
        named = len(outcome.levels) > 2
        events = event_curves(held_out, subject.kind, subject.events_drawn, patients)
        yield from [charts.roc(events, named, subject.events_note)] if events else []
        for event in (replace(one, name=f"{outcome.name} = {one.name}") for one in events):
            yield from (charts.calibration(event, named), charts.decision(event, named))
    if note := (subject.events_note + uncorrected(subject)).strip():
        yield Paragraph(note, "note")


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
            "With 95% intervals." + uncorrected(subject),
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
        if not (few := len(outcome.levels) <= _MOST_CALLS_ABREAST):
            yield confusion_picture(confusion, outcome.levels)
        yield Table("confusion", "Confusion matrix", headings, rows, note + uncorrected(subject), in_page=few)


def _rival(subject: Subject) -> Iterator[Block]:
    if not (rival := subject.results.rival):
        return
    gap = rival.difference
    judged = beyond_chance(gap, "is better than", "is worse than", "cannot be told from")
    yield Heading("Against the existing score")
    yield Paragraph(f"On the {rival.rows:,} rows that have both, the model {judged} {rival.column}.")
    cells = estimates(rival.metric, [rival.ours, rival.theirs, gap])
    rows = list(zip(["The model", rival.column, "Difference, paired"], cells, strict=True))
    note = ""
    if subject.results.validation.resamples:
        note = (
            "The existing score is not fitted, so its figure is from every row that has it. The difference compares "
            "the two on the same held-out patients, so it need not be exactly the first line less the second."
        )
    yield Table(
        "existing-score",
        "The model and the existing score",
        ["Score", f"{subject.skill} (95% interval)"],
        rows,
        note + uncorrected(subject),
    )


def uncorrected(subject: Subject) -> str:
    """A note for figures that the bootstrap's correction for optimism does not reach."""
    by_optimism = "optimism" in subject.results.validation.description
    return " From out-of-bag predictions, so they may differ from the corrected figures." * by_optimism
