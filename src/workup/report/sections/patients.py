"""Who was studied: the flow, the findings, the first table, the gaps, and whether there were enough."""

from collections.abc import Iterator, Sequence

from workup.evidence.characteristics import Column
from workup.findings import Finding
from workup.report.cells import count, count_of, estimates, fixed, named, number, share, titled
from workup.report.diagrams.flow import flow
from workup.report.diagrams.multiples import distributions
from workup.report.document import Block, Bullets, Cell, Heading, Label, Number, Paragraph, Table
from workup.report.subject import Subject
from workup.report.wording import p_value, percent, plain, significant
from workup.tables.names import counted

_LEFT_OUT = {
    "no-outcome": "No outcome",
    "copied-rows": "Copies of other rows",
    "refused-rows": "Could not be read",
}
_ENOUGH_TO_VALIDATE = 100


def flow_and_findings(
    rows_read: int, rows: int, patients: int, outcomes: dict[str, int], findings: Sequence[Finding]
) -> Iterator[Block]:
    reasons = [words for code, words in _LEFT_OUT.items() if any(one.code == code for one in findings)]
    left_out = [f"{counted(rows_read - rows, 'row')} left out", *reasons] if rows_read > rows else []
    analysed = [f"{counted(patients, 'patient')} analysed", *[f"in {rows:,} rows"] * (rows != patients)]
    analysed += [f"{level}: {total:,}" for level, total in outcomes.items() if len(outcomes) <= 6]
    yield flow([f"{counted(rows_read, 'row')} in the data"], left_out, analysed)
    if findings:
        yield Heading("Assumed, repaired or found")
        yield Bullets([Label(one.message, one.code) for one in findings])


def characteristics(columns: Sequence[Column], rows: int) -> Iterator[Block]:
    if not columns:
        return
    first, described = columns[0], columns[0]["rows"]
    groups = first.get("by_outcome", {})
    headings = ["Characteristic", f"All {_size(first)}"]
    headings += [f"{first['name']} = {level} {_size(one)}" for level, one in groups.items()]
    lines: list[Sequence[Cell]] = []
    for column in columns[bool(groups) :]:
        parts = [column, *column.get("by_outcome", {}).values()]
        title = named(column["name"], column["label"], column["unit"])
        if "levels" in column:
            lines.append([title])
            lines += [
                [Label(level, indented=True), *(_level(part, level) for part in parts)]
                for level in column["levels"]
            ]
        else:
            lines.append([title, *map(_median, parts)])
        if column["missing"]:
            lines.append(
                [
                    Label("Not known", indented=True),
                    *(count_of(part["missing"], part["rows"]) for part in parts),
                ]
            )
    note = "Median (quartiles), or rows (share of those in which the value is known)."
    note += f" From an even sample of {described:,} of the {rows:,} rows." * (described < rows)
    yield Table("characteristics", "The patients", headings, lines, note)
    yield distributions(columns)


def _size(part: Column) -> str:
    return f"(n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{part['rows']:,})"


def _median(part: Column) -> Cell:
    if "median" not in part:
        return Number("", {"": None})
    values = {"": part["median"]} | {key: part[key] for key in ("q1", "q3", "mean", "sd", "min", "max")}
    return Number(f"{plain(part['median'], 3)} ({plain(part['q1'], 3)} to {plain(part['q3'], 3)})", values)


def _level(part: Column, level: str) -> Cell:
    return count_of(part.get("levels", {}).get(level, 0), part["rows"] - part["missing"])


def outcome_by(breakdowns: Sequence[Column], outcome: Column) -> Iterator[Block]:
    lines: list[Sequence[Cell]] = []
    for breakdown in breakdowns:
        lines.append([breakdown["column"]])
        for group in breakdown["groups"]:
            part = group["outcome"] | {"rows": group["rows"]}
            cells = [_level(part, level) for level in outcome.get("levels", ())] or [_median(part)]
            lines.append([Label(group["group"], indented=True), count(group["rows"]), *cells])
    headings = [f"{outcome['name']} = {level}" for level in outcome.get("levels", ())] or [
        "Median (quartiles)"
    ]
    if lines:
        yield Table(
            "outcome-by-group", f"{outcome['label']} in each group", ["Group", "Rows", *headings], lines
        )


def size_to_develop(patients: int, needed: int, parameters: int) -> Iterator[Block]:
    judged = "enough" if patients >= needed else f"too few: {patients / needed:.0%} of that"
    yield Paragraph(
        f"Riley's criteria ask for {needed:,} patients to estimate {counted(parameters, 'parameter')}. The "
        f"{patients:,} here are {judged}."
    )
    yield Paragraph(
        "The criteria limit overfitting and ask for a precise overall figure. They assume a regression that explains "
        "15% of the variation: a stronger model needs fewer patients, and a more flexible one more.",
        "note",
    )


def sample_size(subject: Subject) -> Iterator[Block]:
    results = subject.results
    if size := subject.details.sample_size:
        yield from size_to_develop(results.patients, **size)
    else:
        fewest = min(results.levels.values(), default=results.patients)
        yield Paragraph(
            f"A common rule asks for {_ENOUGH_TO_VALIDATE} patients{' with each outcome' * bool(results.levels)} to "
            f"validate a model. {'The rarest outcome has' if results.levels else 'There are'} {fewest:,}, which "
            f"{'meets' if fewest >= _ENOUGH_TO_VALIDATE else 'falls short of'} it. The intervals are the better guide."
        )
    if results.thorough:
        yield from _learning_curve(subject)


def _learning_curve(subject: Subject) -> Iterator[Block]:
    from workup.report.charts.training import learning_curve

    assert subject.results.thorough
    sizes, kind = subject.results.thorough.learning_curve, subject.kind
    half = next((one.excess_loss for one in sizes if one.share == 0.5), None)
    if half is None:
        return
    yield Heading("Would more patients help?")
    yield Paragraph(
        "Probably: with half as many, the model did clearly worse."
        if (half.low or 0) > 0
        else "With half as many the model did no worse than chance can explain, so more may not raise its average "
        "performance much. They would still make each patient's prediction steadier."
    )
    yield learning_curve(sizes, kind.skill_name, subject.skill)
    columns = [
        estimates(name, [one.metrics[name] for one in sizes]) for name in (kind.skill_name, kind.loss_name)
    ]
    columns.append(
        [*estimates(kind.loss_name, [one.excess_loss for one in sizes[:-1]]), Number("", {"": None})]
    )
    yield Table(
        "learning-curve",
        "Performance by the number of patients fitted on",
        ["Patients", subject.skill, subject.loss, "Excess loss, paired"],
        list(zip((count(one.patients) for one in sizes), *columns, strict=True)),
        "With 95% intervals, on held-out patients.",
    )


def filled_gaps(subject: Subject) -> Iterator[Block]:
    fillings = subject.results.filling
    if not fillings:
        return
    rows: list[Sequence[Cell]] = [
        [
            named(one.variable, subject.label(one.variable), subject.variables[one.variable].unit),
            count(one.gaps),
            *(
                Number(
                    f"{significant(sample.mean)} ({significant(sample.sd)})",
                    {"": sample.mean, "sd": sample.sd},
                )
                for sample in (one.before, one.after)
            ),
            Number(p_value(one.p), {"": one.p}),
        ]
        for one in fillings
    ]
    headings = ["Variable", "Gaps", "Measured: mean (SD)", "With gaps filled", "P (t-test)"]
    note = "A shift is no fault: patients who lack a test may differ from those who had it."
    yield Table("filling", "Numbers before and after filling their gaps", headings, rows, note)
    # A few gaps, or a count with few values, leave nothing to see in such a plot.
    plotted = [
        one
        for one in fillings
        if one.gaps >= subject.results.rows / 50 and len(set(one.before.quantiles)) > 5
    ]
    for one in sorted(plotted, key=lambda one: -one.gaps)[:4]:
        from workup.report.charts.training import normal_plot

        yield normal_plot(one, titled(subject.label(one.variable), subject.variables[one.variable].unit))


def case_mix(subject: Subject) -> Iterator[Block]:
    mix, rows = subject.results.case_mix, list[Sequence[Cell]]()
    if not mix:
        return
    for one in mix:
        variable, cell = subject.variables[one.variable], share if one.level else number
        title = (
            Label(f"{variable.label}: {one.level}")
            if one.level
            else named(variable.name, variable.label, variable.unit)
        )
        new = Number("not measured", {"": None}) if one.new is None else cell(one.new)
        rows.append([title, cell(one.old), new, fixed(one.standardised_difference), share(one.missing)])
    sources = (
        subject.model.evidence.get("updated_from", ())
        if subject.results.task == "update"
        else [subject.model.evidence]
    )
    before, now = sources[-1].get("levels") if sources else None, subject.results
    if before and now.levels:
        shares = "; ".join(
            f"{level} was {percent(before[level] / sum(before.values()))}, and here is {percent(total / now.rows)}"
            for level, total in list(now.levels.items())[now.kind == "binary" :]
        )
        yield Paragraph(f"The share with {now.outcome} = {shares}.")
    yield Table(
        "case-mix",
        "The new patients against those that the model was made from",
        ["Mean or share", "Old", "New", "Standardised difference", "Not known in the new"],
        rows,
        "Shaded lines differ by more than half a standard deviation, or are mostly not known.",
        [
            index
            for index, one in enumerate(mix)
            if abs(one.standardised_difference or 0) > 0.5 or one.missing > 0.5
        ],
    )
