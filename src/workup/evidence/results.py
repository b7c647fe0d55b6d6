"""Everything that a fit found. `Results` is the contents of results.json."""

from dataclasses import dataclass

from workup.evidence.validation import Metric, Validation
from workup.findings import Finding
from workup.model.coefficients import Coefficient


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
    findings: tuple[Finding, ...]
    coefficients: tuple[Coefficient, ...]
    imputations: int
    knots: dict[str, list[float]]
    penalty: list[float]
    """As tuned or given: on slopes, then on curvature if there are splines."""
    cost: list[float]
    """Before each step of gradient descent."""
