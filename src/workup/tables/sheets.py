"""Which sheet of a workbook holds the patients."""

from dataclasses import replace

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from workup.core.questions import Answer, Doubt, Unsettled
from workup.errors import WorkupError
from workup.tables.cells import cell_text, is_word, quote
from workup.tables.header import HEAD, find_layout
from workup.tables.names import find, listed, name_key
from workup.tables.table import Reading

WHICH_SHEET = Doubt(
    "which-sheet", "{source} has data on several sheets: {sheets}. Which holds the patients?", {}
)
_CODEBOOK_ROWS = 2_000


def sheet_name(book: CalamineWorkbook, source: str, reading: Reading) -> str:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if reading.sheet is not None:
        name = _asked_for(reading.sheet, book.sheet_names, source)
        if name not in names:
            raise WorkupError(f"The sheet {quote(name)} of {source} is a chart. Choose from {listed(names)}.")
        return name
    if not names:
        raise WorkupError(f"{source} has no sheets of cells.")
    if len(names) == 1:
        return names[0]
    tops = {name: top for name in names if _has_table(top := _top(book, name))}
    visible = {sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible}
    tops = {name: top for name, top in tops.items() if name in visible} or tops
    names = _likely(tops, reading) if len(tops) > 1 else list(tops) or names[:1]
    if len(names) > 1:
        question = WHICH_SHEET.ask([], {"source": source, "sheets": listed(names)})
        answers = tuple(Answer(name, f"{quote(name)}.", {"sheet": name}) for name in names)
        raise Unsettled([replace(question, answers=answers)])
    return names[0]


def _asked_for(asked: str, names: list[str], source: str) -> str:
    if asked not in names and asked.isdecimal() and 1 <= int(asked) <= len(names):
        return names[int(asked) - 1]
    return find(asked, names, f"--sheet: {source} has no sheet")


def _top(book: CalamineWorkbook, name: str) -> list[list[str]]:
    """Beyond the rows that may hold the header, only texts matter."""
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=_CODEBOOK_ROWS)
    head = [[cell_text(cell) for cell in row] for row in rows[:HEAD]]
    return head + [[cell for cell in row[:4] if isinstance(cell, str)] for row in rows[HEAD:]]


def _has_table(top: list[list[str]]) -> bool:
    return sum(sum(map(bool, row)) > 1 for row in top[:HEAD]) > 1


def _likely(tops: dict[str, list[list[str]]], reading: Reading) -> list[str]:
    """The sheets that have the outcome or a model's columns. If none has, those that are no codebook."""
    headers = {name: _header(top, reading) for name, top in tops.items()}
    for sought in ([reading.outcome] if reading.outcome else [], reading.wanted):
        keys = set(map(name_key, sought))
        if having := [name for name, header in headers.items() if header & keys]:
            return having

    def is_codebook(name: str) -> bool:
        """Whether it lists most of another sheet's columns."""
        cells = {name_key(cell) for row in tops[name] for cell in set(row)} - headers[name]
        return any(len(cells & header) > max(2, len(header) / 2) for header in headers.values())

    return [name for name in tops if not is_codebook(name)] or list(tops)


def _header(top: list[list[str]], reading: Reading) -> set[str]:
    try:
        names = find_layout("", top[:HEAD], Reading(outcome=reading.outcome, wanted=reading.wanted)).names
    except WorkupError:
        # A header with a fault may still be the patients'.
        names = [cell for row in top[:3] for cell in row]
    return {name_key(name) for name in names if is_word(name)}
