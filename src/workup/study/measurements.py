"""The dictionary of common measurements: their names, units and possible values."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

from workup.tables.cells import fold

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_QUALIFIERS = {"serum", "plasma", "fasting", "resting", "baseline", "admission", "level", "value", "patient"}


@dataclass(frozen=True)
class Unit:
    name: str
    factor: float
    offset: float = 0.0

    def of(self, span: tuple[float, float]) -> tuple[float, float]:
        """A range in the measurement's first unit, in this one."""
        return span[0] * self.factor + self.offset, span[1] * self.factor + self.offset

    def in_first(self, span: tuple[float, float]) -> tuple[float, float]:
        return (span[0] - self.offset) / self.factor, (span[1] - self.offset) / self.factor


@dataclass(frozen=True)
class Measurement:
    name: str
    units: tuple[Unit, ...]
    possible: tuple[float, float]
    credible: tuple[float, float]
    middle: tuple[float, float]
    """Where the median of any group of patients lies."""
    spellings: tuple[tuple[str, str], ...]
    """Each way to write a unit, its own name included, and that name."""
    zero: Literal["rare", "dose"] | None
    """Why 0 may be real, where it is more often a code for "not known"."""

    @property
    def is_score(self) -> bool:
        return self.units[0].name == "points"

    def unit_named(self, text: str) -> Unit | None:
        name = next((name for spelt, name in self.spellings if unit_key(spelt) == unit_key(text)), None)
        return next((unit for unit in self.units if unit.name == name), None)


@lru_cache(maxsize=1024)
def unit_key(text: str) -> str:
    plain = re.sub(r"[\s\[\]°^]|deg(rees?)?", "", fold(text)).replace("μ", "u").replace("iu", "u")
    return _dictionary_file()["unit_spellings"].get(plain, plain)


def words(name: str) -> list[str]:
    """A header's words, without accents or anything in brackets: PatientID gives patient and id."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _BRACKETS.sub(" ", unicodedata.normalize("NFKC", name)))
    letters = unicodedata.normalize("NFD", spaced.casefold().replace("đ", "d"))
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


@lru_cache(maxsize=8192)
def bare_name(name: str) -> str:
    return "".join(words(name)) or name


def unit_in_name(name: str) -> str:
    """The mmol/L of "LDL [mmol/L]", or of ldl_mmol_l if the dictionary knows the measurement."""
    measurement, unit = _look_up(name)
    for text in _BRACKETS.findall(unicodedata.normalize("NFKC", name)):
        if "/" in text[:-2] or text == "%" or (measurement and measurement.unit_named(text)):
            return text.strip()
    return unit


def measurement_named(name: str) -> Measurement | None:
    """Only a whole name counts: the change in a pressure is no pressure."""
    return _look_up(name)[0]


@lru_cache(maxsize=4096)
def _look_up(name: str) -> tuple[Measurement | None, str]:
    parts = [word for word in words(name) if word not in _QUALIFIERS]
    for end in range(len(parts), max(len(parts) - 3, 0), -1):
        if measurement := _by_name().get("".join(parts[:end])):
            units = {"": ""} | {"".join(words(spelt)) or "pct": spelt for spelt, _ in measurement.spellings}
            asides = _BRACKETS.findall(unicodedata.normalize("NFKC", name))
            if (ending := "".join(parts[end:])) in units and all(_fits(text, measurement) for text in asides):
                return measurement, units[ending]
    return None, ""


def _fits(aside: str, measurement: Measurement) -> bool:
    """Whether text in brackets leaves the measurement what it is: a unit does, and "(urine)" does not."""
    same = _by_name().get(bare_name(aside)) is measurement
    return same or "/" in aside or bool(measurement.unit_named(aside)) or set(words(aside)) <= _QUALIFIERS


@cache
def _dictionary_file() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("measurements.toml").read_text(encoding="utf-8"))


@cache
def _by_name() -> dict[str, Measurement]:
    found: dict[str, Measurement] = {}
    for name, entry in _dictionary_file()["measurements"].items():
        units = [Unit(unit, *(by if isinstance(by, list) else [by])) for unit, by in entry["units"].items()]
        measurement = Measurement(
            name,
            tuple(units),
            tuple(entry["possible"]),
            tuple(entry.get("credible", entry["possible"])),
            tuple(entry["middle"]),
            (*((unit.name, unit.name) for unit in units), *entry.get("spellings", {}).items()),
            entry.get("zero"),
        )
        found |= {bare_name(alias): measurement for alias in (name, *entry["names"].split(", "))}
    return found
