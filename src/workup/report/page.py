"""The report of a fit: one HTML file that needs nothing else."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from workup.evidence.analysis import Analysis
from workup.evidence.curves import event_curves, scatter
from workup.report import figures, wording
from workup.report.canvas import Picture

_MOST_DECISION_CURVES = 6

_TEMPLATES = Environment(
    loader=PackageLoader("workup.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(significant=wording.significant, ratio=wording.ratio, p_value=wording.p_value)


def report_html(analysis: Analysis) -> str:
    results = analysis.results
    return _TEMPLATES.get_template("fit.html").render(
        study=analysis.study,
        results=results,
        model=analysis.model,
        variables={variable.name: variable for variable in analysis.model.variables},
        cohort=wording.cohort_sentence(results),
        metrics=wording.metric_rows(results),
        performance=_performance(analysis),
        training=[figures.cost(results.cost)] if results.cost else [],
    )


def _performance(analysis: Analysis) -> list[Picture]:
    held_out, outcome = analysis.held_out, analysis.model.outcome
    if held_out is None:
        return []
    if not outcome.levels:
        return [figures.predicted_against_observed(scatter(held_out, analysis.patients), outcome.unit)]
    events = event_curves(held_out, analysis.model.kind, outcome.levels, analysis.patients)
    if not events:
        return []
    decisions = [figures.decision(event, len(outcome.levels) > 2) for event in events[:_MOST_DECISION_CURVES]]
    return [figures.roc(events), figures.calibration(events), *decisions]
