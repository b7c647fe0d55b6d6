"""Everything that was found. `Results` is the contents of results.json."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from workup.evidence.comparison import Compared
from workup.evidence.existing_score import Rival
from workup.evidence.groups import Group
from workup.evidence.importance import Importance
from workup.evidence.metric import Metric
from workup.evidence.untested import Untested
from workup.evidence.validation import Validation
from workup.findings import Finding
from workup.model.coefficients import Coefficient
from workup.model.filling import Filling

if TYPE_CHECKING:
    from workup.evidence.thorough import Thorough


@dataclass(frozen=True)
class CaseMix:
    """A number's mean, or a level's share, among the old patients and the new."""

    variable: str
    level: str | None
    old: float
    new: float | None
    standardised_difference: float | None
    missing: float


@dataclass(frozen=True)
class Results:
    workup: str
    data_hash: str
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
    groups: tuple[Group, ...]
    rival: Rival | None
    comparison: tuple[Compared, ...]
    importance: tuple[Importance, ...]
    findings: tuple[Finding, ...]
    widening: float
    """Of all intervals, for the overlap between resamples."""
    task: str = "fit"
    """Or "panel", "validate" or "update"."""
    coefficients: tuple[Coefficient, ...] = ()
    imputations: int = 0
    knots: dict[str, list[float]] = field(default_factory=dict)
    filling: tuple[Filling, ...] = ()
    training: dict[str, list[float]] = field(default_factory=dict)
    """What the final fit chose or went through: its penalty, its cost at each step, its members' weights."""
    case_mix: tuple[CaseMix, ...] = ()
    change: str | None = None
    """What an update did."""
    untested: Untested | None = None
    """Where the patients who had a test differ from those who did not."""
    thorough: "Thorough | None" = None
