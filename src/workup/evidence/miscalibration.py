"""Where predictions are plainly too low or too high on average."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist

from workup.evidence.groups import Group
from workup.evidence.metric import Interval
from workup.evidence.thresholds import at_cuts
from workup.evidence.untested import Untested
from workup.findings import Finding
from workup.stats.estimate import Z95
from workup.stats.kinds import Kind
from workup.stats.scoring import Scoring
from workup.study.cohort import Cohort

_ADAPT = " `workup update` can adapt the model."
_WHO_WAS_TESTED = " That follows in part from who was tested, which the model is not told."


def miscalibration(
    task: str,
    cohort: Cohort,
    kind: Kind,
    held_out: Scoring,
    metrics: Mapping[str, Interval],
    groups: Sequence[Group],
    untested: Untested | None,
) -> list[Finding]:
    """Overall, for each of several diseases, at each centre, and from the history alone."""
    remedy = _ADAPT if task == "validate" else ""
    overall = _WHO_WAS_TESTED + remedy if untested else remedy
    findings = [*_shifted("", metrics, overall)]
    if kind.n_slopes > 1:
        # The intervals are widened for the diseases' number, by Bonferroni's rule.
        widening = held_out.widening * NormalDist().inv_cdf(1 - 0.025 / kind.n_levels) / Z95
        for cut in at_cuts(
            replace(held_out, widening=widening), kind, cohort.outcome.levels, cohort.patients
        ):
            findings += _shifted(f" for {cut.event}", cut.metrics, overall)
    for group in groups:
        if group.by == "centre":
            findings += _shifted(f" at {group.name}", group.metrics, _ADAPT)
    if untested:
        findings += _shifted(" from the history alone", untested.metrics, remedy)
    return findings


def _shifted(place: str, metrics: Mapping[str, Interval], remark: str) -> Iterator[Finding]:
    one = metrics.get("calibration_in_the_large")
    if one and one.estimate and one.low is not None and one.high is not None and one.low * one.high > 0:
        message = (
            f"Predictions are too {'low' if one.estimate > 0 else 'high'}{place}: calibration in the large is "
            f"{one.estimate:+.2f} ({one.low:+.2f} to {one.high:+.2f}).{remark}"
        )
        yield Finding("miscalibrated", (), message)
