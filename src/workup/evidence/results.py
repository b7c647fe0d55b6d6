"""Everything that a fit found. `Results` is the contents of results.json."""

from dataclasses import dataclass

from workup.evidence.comparison import Compared
from workup.evidence.importance import Importance
from workup.evidence.metric import Metric
from workup.evidence.validation import Validation
from workup.findings import Finding
from workup.model.coefficients import Coefficient
from workup.model.filling import Filling


@dataclass(frozen=True)
class Results:
    workup: str
    outcome: str
    kind: str
    patients: int
    rows: int
    levels: dict[str, int]
    """The rows that have each level of the outcome."""
    events: int | None
    predictors: tuple[str, ...]
    method: str
    validation: Validation
    threshold: float
    metrics: dict[str, Metric]
    confusion: list[list[float]] | None
    comparison: tuple[Compared, ...]
    importance: tuple[Importance, ...]
    findings: tuple[Finding, ...]
    coefficients: tuple[Coefficient, ...]
    imputations: int
    knots: dict[str, list[float]]
    filling: tuple[Filling, ...]
    training: dict[str, list[float]]
    """What the final fit chose or went through: its penalty, its cost at each step, its members' weights."""
