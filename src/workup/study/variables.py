"""The predictors and the outcome, as a model remembers them."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

KindName: TypeAlias = Literal["binary", "ordinal", "categorical", "continuous"]
Domain: TypeAlias = Literal["any", "not negative", "count"]


class OtherUnit(BaseModel):
    """A unit in which a new value may have been given by mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    usual: tuple[float, float]


class Bounds(BaseModel):
    """What the dictionary of measurements knows of a variable, on the scale of its training data."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    possible: tuple[float, float] | None
    credible: tuple[float, float] | None = None
    """Beyond this, a value that fits another unit is taken to be in that, whatever unit is stated."""
    unit: str
    """The unit that was stated, or else the likeliest. Empty if the audit never recognised the column."""
    usual: tuple[float, float]
    other_units: tuple[OtherUnit, ...]

    def likelier_unit(self, value: float) -> str | None:
        if self.usual[0] <= value <= self.usual[1]:
            return None
        return next((unit.name for unit in self.other_units if unit.usual[0] <= value <= unit.usual[1]), None)


class Variable(BaseModel):
    """One predictor, with all that is needed to read it again in a new file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    label: str
    unit: str
    levels: tuple[str, ...]
    """Empty for a number. The first level is the reference."""
    seen: tuple[float, float] | None
    """The range of the training data, rounded outward so that it is no patient's own; None where there are levels."""
    missing: tuple[str, ...]
    """The codes that mean "not known"."""
    spellings: dict[str, int]
    """Other ways to write a level, such as the code behind a label, each with the level's index."""
    bounds: Bounds | None
    picked: str = ""
    """Which value is taken where a patient has several rows, such as "first"."""
    whole: bool = False
    """Whether the training data were recorded in whole numbers."""
    domain: Domain = "any"
    """What a new number must be, by what the training data were."""


class Outcome(BaseModel):
    """What is predicted."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    label: str
    unit: str
    kind: KindName
    levels: tuple[str, ...]
    """In order; the non-event and then the event if binary; empty if continuous."""
    missing: tuple[str, ...]
    spellings: dict[str, int]
    """Each value of the column with the index of its level: several grades may make one event."""
    picked: str = ""
