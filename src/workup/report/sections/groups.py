"""Performance within subgroups and centres."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from workup.evidence.groups import MOST_GROUPS
from workup.evidence.metric import Interval
from workup.report.cells import count, estimates
from workup.report.diagrams.intervals import Row, interval_plot
from workup.report.document import Block, Cell, Label, Paragraph, Picture, Table
from workup.report.sections.performance import uncorrected
from workup.report.subject import Subject
from workup.report.wording import (
    METRICS,
    with_interval,
)

_MOST_DRAWN = 40
FEWEST_IN_GROUP = 10
"""With fewer rows the intervals do not hold, and the figures come near to describing single patients."""


def groups(subject: Subject) -> Iterator[Block]:
    found, kind = subject.results.groups, subject.kind
    if not found:
        return
    extra = {2: ("sensitivity", "specificity"), 0: ("rmse",)}.get(kind.n_levels, ("accuracy",))
    wanted = (kind.skill_name, "calibration_slope", "calibration_in_the_large", *extra)
    names = [name for name in wanted if name in found[0].metrics]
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
    if overall.estimate is not None and any(row.figure for row in drawn) and len(drawn) <= _MOST_DRAWN:
        caption = (
            "With 95% intervals. The dashed line is the figure for all patients, "
            f"{with_interval(kind.skill_name, overall)}."
        )
        svg = interval_plot(drawn, subject.skill, overall.estimate, least=-1)
        yield Picture("subgroups", f"{subject.skill} by group", caption, svg, wide=True)
    headings = ["Group", "Rows", *["Events"] * (kind.n_levels == 2), *(METRICS[name][0] for name in names)]
    note = "With 95% intervals. A figure is undefined where a group lacks the patients that it needs."
    if MOST_GROUPS in Counter(group.by for group in found).values():
        note += f" Only a column's first {MOST_GROUPS} groups were examined."
    yield Table("subgroups", "Performance by group", headings, rows, note + uncorrected(subject))
