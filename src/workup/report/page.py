"""The report of a fit: one HTML file that needs nothing else."""

from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from workup.evidence.analysis import Analysis
from workup.evidence.curves import event_curves, scatter
from workup.report import figures, training, wording
from workup.report.canvas import Picture

if TYPE_CHECKING:
    from workup.evidence.panels.panel import Panels
    from workup.evidence.panels.reduction import Disagreement

_MOST_DECISION_CURVES = 6

_TEMPLATES = Environment(
    loader=PackageLoader("workup.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(significant=wording.significant, ratio=wording.ratio, p_value=wording.p_value)


def report_html(
    analysis: Analysis,
    panels: "Panels | None" = None,
    new_patients: int = 0,
    disagreements: "tuple[Disagreement, ...]" = (),
) -> str:
    results = analysis.results
    most_filled = sorted(results.filling, key=lambda one: -one.gaps)[:2]
    return _TEMPLATES.get_template("fit.html").render(
        study=analysis.study,
        results=results,
        model=analysis.model,
        variables={variable.name: variable for variable in analysis.model.variables},
        cohort=wording.cohort_sentence(results),
        metrics=wording.metric_rows(results),
        performance=_performance(analysis),
        comparison=wording.comparison_rows(results, analysis.model.kind),
        panels=panels,
        new_patients=new_patients,
        disagreements=disagreements,
        labels=wording.METRICS,
        importance=[training.importance(results.importance)] if results.importance else [],
        normal_plots=[
            training.normal_plot(one) for one in most_filled if analysis.study.model.impute == "draw"
        ],
        training=training.curves(results.training),
    )


def _performance(analysis: Analysis) -> list[Picture]:
    held_out, outcome = analysis.held_out, analysis.model.outcome
    if held_out is None:
        return []
    if not outcome.levels:
        return [figures.predicted_against_observed(scatter(held_out, analysis.cohort.patients), outcome.unit)]
    events = event_curves(held_out, analysis.model.kind, outcome.levels, analysis.cohort.patients)
    if not events:
        return []
    decisions = [figures.decision(event, len(outcome.levels) > 2) for event in events[:_MOST_DECISION_CURVES]]
    return [figures.roc(events), figures.calibration(events), *decisions]
