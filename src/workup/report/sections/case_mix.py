"""New patients against those that the model was made from."""

from collections.abc import Iterator, Sequence

from workup.report.cells import fixed, named, number, share
from workup.report.document import Block, Cell, Label, Number, Paragraph, Table
from workup.report.subject import Subject
from workup.report.wording import MOST_LEVELS_NAMED, percent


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
    if before and 0 < len(now.levels) <= MOST_LEVELS_NAMED:
        shares = "; ".join(
            f"{level} was {percent(before[level] / sum(before.values()))}, and here is {percent(total / now.rows)}"
            for level, total in list(now.levels.items())[now.kind == "binary" :]
        )
        yield Paragraph(f"The share with {now.outcome} = {shares}.")
    outside = [one.message for one in now.findings if one.code == "outside-range"]
    yield Paragraph(outside[0] if outside else "No patient has a value outside the range seen in training.")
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
