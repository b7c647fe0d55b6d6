"""Something about the data or the fit that the reader of a result should know."""

from dataclasses import dataclass

MANY = 0.1
"""A share of the rows."""


@dataclass(frozen=True)
class Finding:
    """What was seen and what was done about it, in plain words. It never quotes an identifier."""

    code: str
    columns: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class RowsFinding(Finding):
    """A finding about some of the rows, such as those that were left out."""

    rows: int
    among: int

    @property
    def is_many(self) -> bool:
        """Whether they are enough to bear on how far the figures can be trusted."""
        return self.rows >= MANY * self.among
