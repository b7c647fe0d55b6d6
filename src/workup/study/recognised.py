"""A measurement of the dictionary, in the unit that a column has it in."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from workup.study.measurements import Measurement, Unit, measurement_named
from workup.study.variables import Bounds, OtherUnit

Span = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    measurement: Measurement
    likely: tuple[Unit, ...]
    """The stated unit, or else each unit that the column fits, the likeliest first."""
    stated: bool

    @classmethod
    def suggested(cls, names: Iterable[str], unit: str, middle: float | None) -> "Scale | None":
        """By a column's names, its stated unit if any, and a value in the middle of it if it has one."""
        measurement = next(filter(None, map(measurement_named, names)), None)
        stated = measurement and measurement.unit_named(unit)
        if measurement is None or (unit and not stated):
            return None
        units = (stated,) if stated else measurement.units
        if middle is None:
            return cls(measurement, units[:1], bool(stated))
        likely = tuple(one for one in units if is_within(middle, one.of(measurement.middle)))
        return cls(measurement, likely, bool(stated)) if likely else None

    @property
    def possible(self) -> Span:
        """In the likeliest unit."""
        return self.likely[0].of(self.measurement.possible)

    @property
    def credible(self) -> Span:
        return self.likely[0].of(self.measurement.credible)

    def possible_in(self, units: Iterable[Unit]) -> Span:
        lows, highs = zip(*(unit.of(self.measurement.possible) for unit in units), strict=True)
        return min(lows), max(highs)

    def bounds(self, seen: Span, overruled: Collection[str] = ()) -> Bounds:
        """A new value may be twice the greatest seen, or half the least, before another unit is suspected."""
        first = self.likely[0].in_first(seen)
        others = [u for u in self.measurement.units if u not in self.likely and "unit" not in overruled]
        low, high = self.possible
        if len(self.likely) > 1:
            # Ages up to 100 may be in months, and 130 is then possible.
            near, anyhow = _widened(seen, 1.5), self.possible_in(self.likely)
            low, high = max(min(low, near[0]), anyhow[0]), min(max(high, near[1]), anyhow[1])
        return Bounds(
            possible=None if "impossible-value" in overruled else (low, high),
            credible=self.credible,
            unit=" or ".join(unit.name for unit in self.likely),
            usual=_widened(seen, 2),
            other_units=tuple(
                OtherUnit(name=unit.name, usual=_widened(unit.of(first), 1.5)) for unit in others
            ),
        )


def is_within(value: float, span: Span) -> bool:
    return span[0] <= value <= span[1]


def _widened(span: Span, factor: float) -> Span:
    return min(span[0] / factor, span[0] * factor), max(span[1] / factor, span[1] * factor)
