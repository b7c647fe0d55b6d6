"""What a variable's name and label say was measured, and so which LOINC codes mean the same."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from workup.study.measurements import Measurement, measurement_named, words
from workup.web.hooks.ucum import scale_of

_BRACKETS = re.compile(r"(?<=[(\[])[^()\[\]]*(?=[)\]])")
_NARROW = str.maketrans("（）【】", "()[]")
_EDGE = r"(?!(?<=[a-z])[a-z])"
"""Anywhere but inside a word of letters. Chinese has no spaces, and glu2h has none before its timing."""
_FILLERS = re.compile(r"\b(blood|mau|nong do|dinh luong)\b")


@cache
def _table() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("loinc.toml").read_text(encoding="utf-8"))


@cache
def _qualifier() -> re.Pattern[str]:
    """Each qualifier is a named group."""
    groups = [f"(?P<{name}>{'|'.join(phrases)})" for name, phrases in _table()["qualifiers"].items()]
    return re.compile(f"{_EDGE}(?:{'|'.join(groups)}){_EDGE}")


def _is_unit(text: str, unit: str) -> bool:
    return text.strip() == unit or ("/" in text and scale_of(text).is_known)


@lru_cache(maxsize=4096)
def stated_unit(label: str, unit: str) -> str:
    """The study's unit. Where it has none, or one with other words, that in the label's brackets."""
    if unit and scale_of(unit).is_known:
        return unit
    asides = [unit] if unit else _BRACKETS.findall(label.translate(_NARROW))
    pieces = [piece.strip() for aside in asides for piece in re.split(r"[,;，](?![0-9])", aside)]
    # A letter or two in brackets is more often a remark.
    units = [one for one in pieces if len(one) > 2 and scale_of(one).is_known and scale_of(one).powers]
    return units[0] if len(units) == 1 else unit


def _plain(text: str, unit: str) -> str:
    """In small letters, without accents, and with no unit left in its brackets."""

    def without_unit(aside: re.Match[str]) -> str:
        if _is_unit(aside[0], unit):
            return ""
        return " ".join(piece for piece in re.split("[,; ]", aside[0]) if not _is_unit(piece, unit))

    text = _BRACKETS.sub(without_unit, unicodedata.normalize("NFKC", text.replace("⁹", "^9")))
    return re.sub(r"[^()\[\]]+", lambda piece: f" {' '.join(words(piece[0]))} ", text)


@lru_cache(maxsize=4096)
def measurement_in(text: str, unit: str) -> Measurement | None:
    """The measurement that the text names, once its timing, specimen and method are set aside."""
    plain = _plain(text, unit)
    unqualified = _qualifier().sub(" ", plain)
    attempts = (plain, unqualified, _FILLERS.sub(" ", unqualified))
    return next(filter(None, map(measurement_named, attempts)), None)


@lru_cache(maxsize=4096)
def qualifiers_in(name: str, label: str, unit: str) -> frozenset[str]:
    found = {
        str(one.lastgroup) for text in (name, label) for one in _qualifier().finditer(_plain(text, unit))
    }
    return frozenset(found | {scale_of(unit).standard} - {""})


@lru_cache(maxsize=4096)
def loinc_codes(measurement: str, said: frozenset[str]) -> tuple[str, ...]:
    """Those that are all that was said, and nothing that would have had to be said."""
    codes: list[str] = []
    for heading, group in _table()["codes"].get(measurement, {}).items():
        needed = {word[1:] for word in heading.split() if word.startswith("+")}
        if needed <= said <= set(heading.replace("+", "").split()):
            codes += group
    return tuple(codes)
