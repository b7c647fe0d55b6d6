"""Several choices in one cell, as REDCap writes a combined checkbox: 1,3."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workup.core.questions import Doubt
from workup.findings import Finding
from workup.tables.cells import choices_in, quote, read_number
from workup.tables.collect import may_list_choices
from workup.tables.table import Column

CHOICES_OR_DECIMALS = Doubt(
    "choices-or-decimals",
    "{column} holds cells such as {example}, which may list several choices or be a number with a decimal comma.",
    {"choices": "They list choices: make a yes/no column of each.", "decimals": "They are numbers."},
)


def read_choices(column: Column, said_to_be_numbers: bool) -> tuple[list[Column], list[Finding]] | None:
    """None if it lists no choices."""
    if not may_list_choices(column):
        return None
    name = column.name
    lists = [text for text in column.texts if len(choices_in(text)) > 1]
    findings = []
    if all(read_number(text) is not None for text in lists):
        values = {"column": quote(name), "example": quote(lists[0])}
        said = (*column.said, "decimals") if said_to_be_numbers else column.said
        choice, finding = CHOICES_OR_DECIMALS.settle(said, [name], values)
        if choice != "choices":
            numbers = [read_number(text) for text in column.texts]
            meanings = [text if n is None else n for text, n in zip(column.texts, numbers, strict=True)]
            return [column.recode(meanings)], [finding]
        findings.append(finding)
    offered = sorted({one for text in column.distinct()[0] for one in choices_in(text)})
    columns = [replace(chosen(column, one, offered), name=f"{name} (choice={one})") for one in offered]
    message = (
        f"{quote(name)} lists choices. It is read as a yes/no column for each, such as {quote(columns[0].name)}, "
        "here and for new patients. Where it is blank, none of them is known."
    )
    return columns, [*findings, Finding("split-column", (name, *(one.name for one in columns)), message)]


def chosen(column: Column, choice: int, offered: Sequence[int]) -> Column:
    """1 where the choice is listed, and 0 where others are. Any other cell is left as a text."""
    texts, codes = column.distinct()

    def meaning(text: str, was_number: bool) -> str | float:
        # A short file of new patients cannot show that 1,2 is no decimal.
        listed = choices_in(text.replace(".", ",") if was_number and column.mark == "comma" else text)
        if listed and min(offered) <= min(listed) and max(listed) <= max(offered):
            return float(choice in listed)
        return f"choice {text}" if listed or was_number else text

    cells = Column(
        column.name, np.full(len(codes), np.nan), texts, codes if texts else None, gaps=column.gaps
    )
    return cells.recode([meaning(text, i < len(texts) - len(column.texts)) for i, text in enumerate(texts)])
