"""A table once it has been read, whatever it was read from."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from workup.arrays import Bools, Floats, Ints
from workup.findings import Finding
from workup.tables.cells import PLAIN_NUMBER, Mark, key, limit_of, number_text, quote
from workup.tables.declared import ranges_among
from workup.tables.names import matches, name_key


@dataclass(frozen=True)
class Reading:
    """What a user may have to say about a file, and what is looked for in it."""

    columns: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    decimal: Mark | None = None
    header_row: int | None = None
    answers: tuple[str, ...] = ()
    """To questions about columns, each as `COLUMN=CODE`."""
    ignore: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """Codes for "not known", each as `CODE` or `COLUMN=CODE`."""
    patient: str | None = None
    outcome: str | None = None
    wanted: Mapping[str, str] = field(default_factory=dict)
    """A model's variables, each with its `Column.picked`. Empty where there is no model yet."""

    def uses(self, name: str) -> bool:
        """Whether a doubt about this column can matter."""
        own = name_key(name)
        if own in map(name_key, self.ignore):
            return False
        return not self.wanted or own == name_key(self.outcome or "") or bool(self.wanted_from(name))

    def wanted_from(self, name: str) -> list[str]:
        """The model's variable of this name, or else those that are parts of it, as "BP systolic" is of "BP"."""
        parts = (one for one in self.wanted if re.match(rf"{re.escape(name)} (?!\((?!choice=))", one, re.I))
        return matches(name, self.wanted) or list(parts)

    def said_of(self, name: str) -> tuple[str, ...]:
        """The codes of the answers that were given for a column."""
        pairs = (answer.rpartition("=") for answer in self.answers)
        return tuple(key(code) for column, _, code in pairs if name_key(column) == name_key(name))


@dataclass(frozen=True)
class Column:
    """Each cell is a number, a text, or a gap."""

    name: str
    numbers: Floats
    """NaN where the cell is a text or a gap. It may be the caller's own memory, so it is never written to."""
    texts: Sequence[str] = ()
    """The distinct texts, each of which some cell holds."""
    codes: Ints | None = None
    """Each cell's index into `texts`, or -1; None if there are no texts."""
    mark: Mark | None = None
    label: str = ""
    unit: str = ""
    value_labels: Mapping[str, str] = field(default_factory=dict)
    """What the file says that each code stands for, by the code's key."""
    missing: tuple[str, ...] = ()
    """The codes that the file declares to mean "not known". Their cells are gaps already."""
    order: tuple[str, ...] = ()
    """The order that the source declares for its levels."""
    graded: bool = False
    """Whether the source declares that order to be one of rank, and not just of listing."""
    picked: str = ""
    """Which of a patient's several values each cell is, such as "first", if the table was reshaped."""
    said: tuple[str, ...] = ()
    """The codes of the user's answers to questions about it."""
    gaps: "Column | None" = None
    """The same cells, with only the texts of gaps that are not blank: "not done", or a spreadsheet's error."""
    grouped: Bools | None = None
    """Which numbers were written as 1.234 is, and read as decimals. None if none is known to be."""

    def filled(self) -> Bools:
        known = ~np.isnan(self.numbers)
        return known if self.codes is None else known | (self.codes >= 0)

    @property
    def censored(self) -> Bools | None:
        """Which cells are written as a limit, as >99.9 is: results, never codes. None if no cell is."""
        limits = [index for index, text in enumerate(self.texts) if limit_of(text)]
        return np.isin(self.codes, limits) if limits and self.codes is not None else None

    def cell(self, index: int) -> str:
        if self.codes is not None and self.codes[index] >= 0:
            return self.texts[self.codes[index]]
        return "" if np.isnan(self.numbers[index]) else number_text(self.numbers[index])

    def take(self, rows: Bools | Ints | slice) -> "Column":
        grouped = None if self.grouped is None else self.grouped[rows]
        taken = replace(
            self, numbers=self.numbers[rows], gaps=self.gaps and self.gaps.take(rows), grouped=grouped
        )
        return taken if self.codes is None else taken.with_texts(self.texts, self.codes[rows])

    def with_texts(self, texts: Sequence[str], codes: Ints) -> "Column":
        """The column with these texts, less any that no cell holds."""
        used = np.zeros(len(texts) + 1, bool)
        used[codes] = True
        if not used[:-1].any():
            return replace(self, texts=(), codes=None)
        if not used[:-1].all():
            texts = [texts[index] for index in np.flatnonzero(used[:-1]).tolist()]
            codes = np.append(np.cumsum(used[:-1]) - 1, -1)[codes]
        return replace(self, texts=texts, codes=codes)

    def recode(self, meanings: Sequence[str | float]) -> "Column":
        """Put in each text's place another text, a number, or NaN for a gap."""
        if self.codes is None:
            return self
        places: dict[str, int] = {}
        codes = [places.setdefault(new, len(places)) if isinstance(new, str) else -1 for new in meanings]
        numbers = np.array([np.nan if isinstance(new, str) else new for new in meanings] + [np.nan])
        return replace(
            self,
            numbers=self.numbers
            if np.isnan(numbers).all()
            else np.where(self.codes >= 0, numbers[self.codes], self.numbers),
            texts=list(places),
            codes=np.array([*codes, -1], np.int32)[self.codes] if places else None,
        )

    def without(self, codes: Collection[str]) -> "Column":
        """The column with a gap wherever it has one of these codes, which are keys."""
        if not codes:
            return self
        labelled = [code for code, label in self.value_labels.items() if key(label) in codes]
        numbers = [float(code) for code in (*codes, *labelled) if PLAIN_NUMBER.fullmatch(code)]
        coded = np.isin(self.numbers, numbers)
        for low, high in ranges_among(codes):
            coded |= (self.numbers >= low) & (self.numbers <= high)
        column = replace(self, numbers=np.where(coded, np.nan, self.numbers)) if coded.any() else self
        return column.recode([np.nan if key(text) in codes else text for text in self.texts])

    def distinct(self) -> tuple[list[str], Ints]:
        """Every different cell as text, numbers first and ascending, and each cell's index there or -1."""
        is_number = ~np.isnan(self.numbers)
        if self.codes is not None and not is_number.any():
            return list(self.texts), self.codes
        numbers = np.unique(self.numbers[is_number])
        codes = np.where(is_number, np.searchsorted(numbers, self.numbers), -1)
        if self.codes is not None:
            codes = np.where(self.codes >= 0, self.codes + len(numbers), codes)
        return [*map(number_text, numbers.tolist()), *self.texts], codes


@dataclass(frozen=True)
class Table:
    source: str
    """The file's name, or what else to call it in a message."""
    columns: dict[str, Column]
    rows: Ints
    """The number that a spreadsheet would show beside each row."""
    findings: tuple[Finding, ...] = ()
    memory: Floats | None = None
    """The array in which the columns' numbers were laid end to end, for a last user to write over."""
    bare_rows: tuple[int, ...] = ()
    """Rows of separators alone, which were passed over. Each may be a patient of whom nothing is known."""
    patient: str | None = None
    """The column by which rows were joined, if they were. `rows` then has the first row of each patient."""
    centre: str | None = None
    """The column that the file's own format declares to be the site."""
    bookkeeping: tuple[str, ...] = ()
    """Columns that tell of the records and not of the patients, such as a form's status."""

    def take(self, rows: Bools | Ints | slice) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows])

    def place(self, column: str, index: int) -> str:
        return f"{self.source}, row {self.rows[index]}, column {quote(column)}"
