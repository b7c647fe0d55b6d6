"""Something about the data or the fit that the reader of a result should know."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """What was seen and what was done about it, in plain words. It never quotes an identifier."""

    code: str
    columns: tuple[str, ...]
    message: str
