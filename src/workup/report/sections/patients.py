"""Who was studied: the flow, the findings and the first table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from workup.evidence.characteristics import Column
from workup.findings import Finding, RowsFinding
from workup.report.cells import BLANK, count, count_of, named
from workup.report.diagrams.flow import flow
from workup.report.diagrams.multiples import distributions
from workup.report.document import Block, Bullets, Cell, Heading, Label, Number, Table
from workup.report.wording import MOST_LEVELS_NAMED, plain
from workup.tables.cells import ANSWERS, key
from workup.tables.names import counted

_LEFT_OUT = {
    "no-outcome": "No outcome",
    "no-predictors": "Every predictor blank",
    "copied-rows": "Copies of other rows",
    "synthetic-rows": "Made up from other rows",
    "refused-rows": "Could not be read",
}
_MOST_LEVELS = 20


def flow_and_findings(
    rows_read: int, rows: int, patients: int, outcomes: dict[str, int], findings: Sequence[Finding]
) -> Iterator[Block]:
    reasons = [
        f"{_LEFT_OUT[one.code]}: {one.rows:,}"
        for one in findings
        if isinstance(one, RowsFinding) and one.code in _LEFT_OUT
    ]
    left_out = [f"{counted(rows_read - rows, 'row')} left out", *reasons] if rows_read > rows else []
    analysed = [f"{counted(patients, 'patient')} analysed", *[f"in {rows:,} rows"] * (rows != patients)]
    analysed += [
        f"{level}: {total:,}" for level, total in outcomes.items() if len(outcomes) <= MOST_LEVELS_NAMED
    ]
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
    listed = columns[bool(groups) :]
    note = "Median (quartiles), or rows (share of those in which the value is known)."
    note += f" From an even sample of {described:,} of the {rows:,} rows." * (described < rows)
    lines = [line for column in listed for line in _lines(column, _MOST_LEVELS)]
    yield Table("characteristics", "The patients", headings, lines, note)
    if many := [column for column in listed if len(column.get("levels", ())) > _MOST_LEVELS]:
        lines = [line for column in many for line in _lines(column, len(column["levels"]))]
        yield Table(
            "levels", "Every level of the columns that have many", headings, lines, note, in_page=False
        )
    yield distributions(columns)


def _lines(column: Column, most: int) -> Iterator[Sequence[Cell]]:
    """A yes/no column takes one line, as in a journal. Of more than `most` levels, the rarer share one."""
    parts, levels = [column, *column.get("by_outcome", {}).values()], column.get("levels", {})
    title = named(column["name"], column["label"], column["unit"])
    if not levels:
        yield [title, *map(_median, parts)]
    elif [ANSWERS.get(key(level)) for level in levels] == [0, 1]:
        yield [replace(title, text=f"{title.text}: yes"), *(_level(part, list(levels)[1]) for part in parts)]
    else:
        rare = sorted(levels, key=lambda level: -levels[level])[most // 2 :] if len(levels) > most else []
        yield [title]
        for level in (level for level in levels if level not in rare):
            yield [Label(level, indented=True), *(_level(part, level) for part in parts)]
        if rare:
            yield [Label(f"{len(rare)} others", indented=True), *(_level(part, *rare) for part in parts)]
    if column["missing"]:
        yield [
            Label("Not known", indented=True),
            *(count_of(part["missing"], part["rows"]) for part in parts),
        ]


def _size(part: Column) -> str:
    return f"(n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{part['rows']:,})"


def _median(part: Column) -> Cell:
    if "median" not in part:
        return BLANK
    values = {"": part["median"]} | {key: part[key] for key in ("q1", "q3", "mean", "sd", "min", "max")}
    return Number(f"{plain(part['median'], 3)} ({plain(part['q1'], 3)} to {plain(part['q3'], 3)})", values)


def _level(part: Column, *levels: str) -> Cell:
    counts = part.get("levels", {})
    return count_of(sum(counts.get(level, 0) for level in levels), part["rows"] - part["missing"])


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
            "outcome-by-group",
            f"{outcome['label']} in each group",
            ["Group", "Rows", *headings],
            lines,
            in_page=len(headings) <= MOST_LEVELS_NAMED,
        )
