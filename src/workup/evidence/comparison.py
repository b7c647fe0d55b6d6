"""The learners of a blend, or the settings of a search, side by side on the same resamples."""

from dataclasses import dataclass, replace

from workup.evidence.metric import Interval, interval_of
from workup.evidence.resampling import Resampled
from workup.findings import Finding
from workup.model.procedure import Procedure
from workup.stats.estimate import Estimate


@dataclass(frozen=True)
class Compared:
    name: str
    metrics: dict[str, Interval]
    """Its loss, and its AUC or R2."""
    excess_loss: Interval
    """Its loss less that of the delivered procedure, with a paired interval. Above 0, it is worse."""
    weight: float
    """Its mean weight in the resamples' blends, or the share of them that chose it."""


def compare(procedure: Procedure, resampled: Resampled, whole: dict[str, Estimate]) -> tuple[Compared, ...]:
    kind, patients = procedure.kind, procedure.cohort.patients
    widening = resampled.held_out.widening
    compared = []
    for name, predictions, weight in zip(
        procedure.learner.members(kind), resampled.members, resampled.member_weights, strict=True
    ):
        metrics = kind.metrics(replace(resampled.held_out, predictions=predictions, ranked={}))
        shown = {
            key: interval_of(metrics[key], patients, widening) for key in (kind.loss_name, kind.skill_name)
        }
        excess = interval_of(metrics[kind.loss_name] - whole[kind.loss_name], patients, widening)
        compared.append(Compared(name, shown, excess, float(weight)))
    return tuple(compared)


def verdict_on_regression(compared: tuple[Compared, ...]) -> list[Finding]:
    excess = next((one.excess_loss for one in compared if one.name == "regression"), None)
    if excess is None or excess.low is None or len(compared) < 2:
        return []
    if excess.low > 0:
        return [
            Finding(
                "blend-is-better",
                (),
                "The blend predicts better than ordinary regression, by more than chance.",
            )
        ]
    message = (
        "Ordinary regression does as well as the blend here, to within chance. It is simpler to publish and to "
        "check: use --model regression."
    )
    return [Finding("regression-suffices", (), message)]
