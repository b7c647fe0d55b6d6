"""Turning a workbook into a rules file."""

from pathlib import Path

from workup.overwriting import write_once
from workup.progress import watched
from workup.rules.workbook import read_knowledge
from workup.rules.write import rules_text


def import_rules(
    workbook: str | Path,
    out: str | Path | None = None,
    *,
    facts_sheet: str = "facts",
    rules_sheet: str = "rules",
) -> str:
    """The text of a workbook's rules, also written to `out`. Another file of that name is left alone."""
    with watched("Reading the workbook"):
        text = rules_text(read_knowledge(Path(workbook), facts_sheet, rules_sheet))
    if out is not None:
        write_once({Path(out): text.encode()})
    return text
