"""Delimited text: CSV, TSV and columns set apart by spaces."""

import codecs
import csv
import io
from collections import Counter, deque
from collections.abc import Generator, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
import polars as pl

from workup.core.questions import Doubt, Unsettled
from workup.errors import WorkupError
from workup.findings import Finding
from workup.progress import tell
from workup.tables.cells import BLANKS, EMPTY, PLAIN_NUMBER, SEXES, Mark, readings
from workup.tables.collect import Collector
from workup.tables.footer import names_a_summary
from workup.tables.header import HEAD, Layout, find_layout
from workup.tables.hints import RESULT, TEST, hinted
from workup.tables.layout import finish, proved_marks
from workup.tables.limits import check_size
from workup.tables.names import counted
from workup.tables.table import Reading, Table
from workup.tables.thousands import counts_singly, may_be_grouped

BLOCK = 1 << 22
"""Characters parsed at a time."""
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_MARKED = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
"""The encoding that each byte-order mark states. UTF-32's comes first, as it starts with UTF-16's."""
WHICH_ENCODING = Doubt(
    "which-encoding",
    "{source} is not {encoding} text. Save it as CSV UTF-8, or say in which language of Windows it was saved.",
    {
        "cp1252": "English or another Western European language.",
        "cp1258": "Vietnamese.",
        "gbk": "Simplified Chinese.",
        "cp950": "Traditional Chinese.",
    },
)


def read_text(path: Path, reading: Reading) -> Table:
    with closing(_blocks(path, reading.encoding)) as blocks:
        first = next(blocks, "")
        lines = list(islice(io.StringIO(first), 4 * HEAD))
        separator = _separator(lines[:HEAD])
        records = csv.reader(_spaced(lines, separator), delimiter=separator, skipinitialspace=True)
        head, ends = [], [0]
        for record in islice(records, HEAD):
            head.append([cell.strip() for cell in record])
            ends.append(records.line_num)
        layout = find_layout(path.name, head, reading)
        proved = proved_marks(layout, head)
        marks: set[str] = {reading.decimal} if reading.decimal else set().union(*proved.values())
        body = _Body(layout, separator, head[layout.start :], marks, _most_rows(path, layout))
        body.read(chain([first[sum(map(len, lines[: ends[layout.start]])) :]], blocks))
    if separator != ",":
        note = Finding("reading", (), f"The columns are separated by {_SEPARATORS[separator]}.")
        layout = replace(layout, findings=(note, *layout.findings))
    # Where semicolons separate, 1.234 is as likely to be a thousand as not.
    usual: Mark | None = None if separator == ";" else "point"
    return finish(layout, body.cells, reading, proved, usual)


def _blocks(path: Path, encoding: str | None) -> Generator[str, None, None]:
    """The text in pieces that end where rows end."""
    with path.open("rb") as raw:
        start = raw.read(4)
    stated = next((name for mark, name in _MARKED.items() if start.startswith(mark)), None)
    try:
        with path.open(encoding=stated or encoding or "utf-8") as file:
            while block := file.read(BLOCK):
                rest = file.readline(BLOCK)
                if len(rest) == BLOCK:
                    raise WorkupError(
                        f"{path.name} has a line of over {BLOCK:,} characters, which is the limit."
                    )
                block += rest
                if '"' in block and block.count('"') % 2:
                    for _ in range(1000):
                        block += (line := file.readline(1 << 16))
                        if line.count('"') % 2:
                            break
                yield block
    except UnicodeError:
        if stated:
            raise WorkupError(
                f"{path.name} is marked as Unicode text, but part of it is not. Save it again as CSV UTF-8."
            ) from None
        values = {"source": path.name, "encoding": encoding or "UTF-8"}
        settings = {name: {"encoding": name} for name in WHICH_ENCODING.answers}
        raise Unsettled([WHICH_ENCODING.ask([], values, settings)]) from None


def _most_rows(path: Path, layout: Layout) -> int:
    """Count line ends, so that a file past the limits is refused before any of it is stored."""
    feeds = returns = both = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 18):
            codes = np.frombuffer(chunk, np.uint8)
            feeds += int(np.count_nonzero(codes == 10))
            if b"\r" in chunk:
                returns += int(np.count_nonzero(codes == 13))
                both += int(np.count_nonzero((codes[:-1] == 13) & (codes[1:] == 10)))
            check_size(path.name, max(feeds, returns) - layout.start, len(layout.names))
    return feeds + returns - both + 1


def _spaced(lines: list[str], separator: str) -> list[str]:
    return [" ".join(line.split()) + "\n" for line in lines] if separator == " " else lines


def _separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of cells."""

    def agreeing(separator: str) -> int:
        if separator != " " and not any(separator in line for line in lines):
            return 0
        rows = csv.reader(_spaced(lines, separator), delimiter=separator, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    counts = {separator: agreeing(separator) for separator in "\t;|,"}
    best = max(counts, key=counts.__getitem__)
    # Decimal commas can be as regular as the semicolons between them, even in a title.
    best = next(separator for separator in counts if counts[separator] >= 0.8 * counts[best])
    half = sum(map(bool, map(str.strip, lines))) / 2
    if counts[best] <= half < agreeing(" "):
        return " "
    return best if counts[best] else ","


def _may_be_ticks(words: Set[str], gaps: Set[str]) -> bool:
    """By a sample of a column: its gaps, and its other cells."""
    if len(words) < 2:
        return bool(words) or len(gaps) > 1
    return (
        "" in gaps
        and len(words) <= 3
        and min(map(len, words)) == 1
        and not words & {*SEXES, *"0123456789", "n"}
    )


class _Body:
    """The rows below the header. polars parses a regular block; any other is read row by row."""

    def __init__(
        self, layout: Layout, separator: str, sample: list[list[str]], marks: set[str], most_rows: int
    ) -> None:
        self.layout, self.separator, self.marks = layout, separator, marks
        self.width = len(layout.names)
        self.cells = Collector(self.width, most_rows)
        self.row = layout.start + 1
        self.gaps: set[str] = set()
        self.numeric = []
        few_rows = most_rows < 5_000
        # Where every row is a result, NA may be sodium, and 250.000 a count among other tests' decimals.
        results = hinted(RESULT, layout.names) if hinted(TEST, layout.names) else []
        self.kept = {"NA", "Na", "na"} if results else set()
        """The gaps that are read as text, which keeps what they say."""
        for index, name in enumerate(layout.names):
            cells = {row[index] for row in sample if index < len(row)}
            others = {cell for cell in cells if not PLAIN_NUMBER.fullmatch(cell.replace(",", "."))}
            gaps = {cell for cell in others if cell == "?" or cell.lower() in BLANKS}
            counts = name in results or counts_singly(name) or counts_singly(layout.units[index])
            self.numeric.append(others == gaps and not counts and not may_be_grouped(cells, few_rows))
            if others == gaps:
                self.gaps |= others - {""}
            # Among ticks, these must not pass for blanks.
            if few_rows or (gaps and _may_be_ticks({cell.lower() for cell in cells - gaps}, gaps)):
                self.kept |= {"?", "NA", "N/A", "n/a", "Na", "na"} | {
                    gap for gap in gaps if gap.lower() not in EMPTY
                }

    def read(self, blocks: Iterator[str]) -> None:
        """The next blocks are parsed while this one is stored, which keeps polars's threads busy."""
        self._store(*self._parse(next(blocks)))
        ahead = min(3, pl.thread_pool_size())
        with ThreadPoolExecutor(ahead) as pool:
            waiting = deque(pool.submit(self._parse, block) for block in islice(blocks, ahead))
            while waiting:
                parsed = waiting.popleft().result()
                waiting.extend(pool.submit(self._parse, block) for block in islice(blocks, 1))
                self._store(*parsed)
                tell("Reading", self.cells.count, len(self.cells.rows))

    def _parse(self, block: str) -> tuple[str, pl.DataFrame | None]:
        if self.separator == " ":
            block = "".join(_spaced(block.removesuffix("\n").split("\n"), " "))
        comma = self.marks == {"comma"} and self.separator != ","
        points_are_decimal = "comma" not in self.marks and (self.separator != ";" or bool(self.marks))
        typed = self.numeric if points_are_decimal or "." not in block else [False] * self.width
        frame = self._parsed(block, typed, comma)
        if frame is None and any(typed):
            # Looking out for gaps slows parsing by a fifth, so it is done only where there are some.
            frame = self._parsed(block, typed, comma, {"NA", "?", "."})
        if frame is None and any(typed):
            frame = self._parsed(block, [False] * self.width, False)
            if frame is not None and not comma:
                # Only the columns with a stray cell need be read as text.
                numbers = frame.select(pl.col(compress(frame.columns, typed)).cast(pl.Float64, strict=False))
                frame = frame.with_columns(c for c in numbers if c.null_count() == frame[c.name].null_count())
        return block, frame

    def _store(self, block: str, frame: pl.DataFrame | None) -> None:
        if frame is None:
            self._add_row_by_row(block)
        else:
            self.cells.add(frame.get_columns(), np.arange(self.row, self.row + frame.height))
            self.row += frame.height

    def _parsed(
        self, block: str, numeric: list[bool], comma: bool, gaps: Set[str] = frozenset()
    ) -> pl.DataFrame | None:
        has_quotes = '"' in block
        if has_quotes and (block.count('"') % 2 or f'{self.separator} "' in block):
            return None
        try:
            frame = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=self.separator,
                schema={str(i): pl.Float64 if number else pl.String for i, number in enumerate(numeric)},
                null_values=sorted((self.gaps | gaps) - self.kept) or None,
                decimal_comma=comma,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        if has_quotes and frame.height != block.count("\n", 0, -1) + 1:
            return None  # A cell of several lines, or a stray quotation mark that has swallowed rows.
        columns = frame.get_columns()
        if all(column.has_nulls() or column.dtype == pl.String for column in columns):
            blank = [
                pl.col(c.name).str.strip_chars().fill_null("") == "" if c.dtype == pl.String else c.is_null()
                for c in columns
            ]
            if frame.select(pl.all_horizontal(blank).any()).item():
                return None
        if columns[-1].has_nulls():
            # polars fills a short row with gaps, though the cell that it lacks may not be the last.
            quoted = [c for c in columns if c.dtype == pl.String] if has_quotes else []
            inside = sum(int(c.str.count_matches(self.separator, literal=True).sum()) for c in quoted)
            if block.count(self.separator) - inside != (self.width - 1) * frame.height:
                return None
        return frame

    def _add_row_by_row(self, block: str) -> None:
        named = max((i for i, name in enumerate(self.layout.names) if name), default=0) + 1
        rows, numbers = [], []
        try:
            for row in csv.reader(
                io.StringIO(block), delimiter=self.separator, skipinitialspace=True, strict=True
            ):
                if "".join(row).strip(" \t\x00\x1a\xa0"):
                    note = (len(row) == 1 and not readings(row[0])) or names_a_summary(row[0])
                    if (len(row) < named and not note) or "".join(row[self.width :]).strip():
                        raise WorkupError(
                            f"{self.layout.source}, row {self.row} has {counted(len(row), 'cell')} where "
                            f"there are {counted(named, 'column')}. Give every row one cell for each column, "
                            f"and put quotes round a cell that holds {_SEPARATORS[self.separator]}."
                        )
                    rows.append(row[: self.width] + [""] * (self.width - len(row)))
                    numbers.append(self.row)
                elif len(row) >= max(named, 2):
                    self.cells.bare_rows.append(self.row)
                self.row += 1
        except csv.Error:
            raise WorkupError(
                f"{self.layout.source}, row {self.row} has a quotation mark that is not closed at the end of "
                "its cell. Close it or remove it."
            ) from None
        if rows:
            self.cells.add(
                (pl.Series(column, dtype=pl.String) for column in zip(*rows, strict=True)), numbers
            )
