"""How far a column's own values reach, whatever its header says."""

from dataclasses import dataclass

import numpy as np

from workup.arrays import Bools, Floats


@dataclass(frozen=True)
class Spread:
    """The median and the middle 80%."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, ascending: Floats) -> "Spread":
        return cls(*(quantile(ascending, share) for share in (0.1, 0.5, 0.9)))

    @property
    def fences(self) -> tuple[float, float]:
        """Far beyond the middle 80%, both as it is and as logarithms, since many tests are skewed."""
        below, above = self.low - 3 * (self.high - self.low), self.high + 3 * (self.high - self.low)
        if self.low >= 0 and self.median > 0:
            above = max(above, self.high * min(self.high / self.median, 1e6) ** 3)
        return below, above

    @property
    def positive_fences(self) -> tuple[float, float]:
        """For what is known to be a positive quantity, which does not come near 0 if most values keep away."""
        below, above = self.fences
        return max(below, self.low / 5) if self.low > self.median / 2 > 0 else below, above

    def is_swayed_by(self, value: float, share: float) -> bool:
        """Whether a share of the rows at this value could move a result: by their number, or by their leverage."""
        variance = ((self.high - self.low) / 2.56) ** 2
        return share >= 0.005 or share * (value - self.median) ** 2 > 0.05 * variance


def quantile(ascending: Floats, share: float) -> float:
    return float(ascending[int(len(ascending) * share)])


def outside(numbers: Floats, span: tuple[float, float]) -> Bools:
    return (numbers < span[0]) | (numbers > span[1])


def usual_step(distinct: Floats) -> float:
    """Between neighbours among ascending distinct values."""
    return float(np.median(np.diff(distinct))) if len(distinct) > 1 else 1.0


def keeps_away_from_zero(ascending: Floats) -> bool:
    """Whether the values other than 0 stop well short of it, so that 0 is not just the least of them."""
    rest = ascending[ascending != 0]
    if not len(rest):
        return True
    low = quantile(rest, 0.05)
    return low >= 0.2 * quantile(rest, 0.5) > 0 and low >= 3 * usual_step(np.unique(rest))
