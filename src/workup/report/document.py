"""What a report is made of. The page, the workbook and the figure files are all written from these."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar


@dataclass(frozen=True)
class Number:
    """A cell as it is read, and the unrounded values behind it. The main one is named ""."""

    text: str
    values: dict[str, float | None]


@dataclass(frozen=True)
class Label:
    text: str
    note: str = ""
    indented: bool = False
    link: str = ""
    """The name of a section."""


Cell: TypeAlias = str | Label | Number


@dataclass(frozen=True)
class Table:
    name: str
    """Of its sheet, and its place in the page. It is never a user's text."""
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """A row of one cell heads those after it."""
    note: str = ""
    marked: Sequence[int] = ()
    """Rows to draw the eye to."""
    in_page: bool = True
    """If not, the page only says that the workbook has it."""


PICTURE_NAMES = (
    *(
        "accuracy-by-epoch",
        "calibration",
        "chosen",
        "confusion",
        "cost",
        "decision",
        "distributions",
        "effects",
    ),
    *(
        "flow",
        "forest",
        "importance",
        "instability",
        "learning-curve",
        "loss-by-epoch",
        "network",
        "nomogram",
    ),
    *("normal-plot", "pca", "predicted", "residuals", "roc", "rules", "subgroups"),
)
"""By these, the files that a report may replace are told from the user's own before any figure is drawn."""


@dataclass(frozen=True)
class Picture:
    name: str
    """Of its file. It is never a user's text."""
    title: str
    caption: str
    svg: str
    wide: bool = False
    alone: bool = False

    def __post_init__(self) -> None:
        assert self.name in PICTURE_NAMES


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""
    """"note", or "ask" for what the authors must do."""
    lead: str = ""
    """Opening words, in bold."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str | Label]


@dataclass(frozen=True)
class Formula:
    lines: Sequence[Sequence[str]]
    """Each in the pieces between which it may be broken."""


@dataclass(frozen=True)
class Verdict:
    tone: str
    """"sound", "doubtful" or "bad"."""
    headline: str
    answers: Sequence[tuple[str, str]]
    worries: Sequence[str]


Block: TypeAlias = Table | Picture | Paragraph | Heading | Bullets | Formula
_Kind = TypeVar("_Kind", bound=Block)


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


def section(name: str, title: str, blocks: Iterable[Block]) -> list[Section]:
    found = list(blocks)
    return [Section(name, title, found)] if found else []


@dataclass(frozen=True)
class Document:
    genre: str
    title: str
    verdict: Verdict
    sections: Sequence[Section]
    footer: Sequence[str]

    def numbered(self, kind: type[_Kind]) -> Iterator[tuple[int, _Kind]]:
        return enumerate(
            (block for one in self.sections for block in one.blocks if isinstance(block, kind)), 1
        )
