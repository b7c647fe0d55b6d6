"""The predictors and the outcome, as a model remembers them."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

KindName: TypeAlias = Literal["binary", "ordinal", "categorical", "continuous"]


class Variable(BaseModel):
    """One predictor, with all that is needed to read it again in a new file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    label: str
    unit: str
    levels: tuple[str, ...]
    """Empty for a number. The first level is the reference."""
    seen: tuple[float, float] | None
    """The least and greatest number in the training data; None where there are levels."""


class Outcome(BaseModel):
    """What is predicted."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    label: str
    unit: str
    kind: KindName
    levels: tuple[str, ...]
    """In order; the non-event and then the event if binary; empty if continuous."""
