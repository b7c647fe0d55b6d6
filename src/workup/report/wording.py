"""How figures are named and rounded for a reader."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workup.evidence.metric import Interval, Metric, defined
from workup.evidence.results import Results
from workup.tables.names import counted

if TYPE_CHECKING:
    from workup.rules.support import Support

UNDEFINED = "undefined"
MOST_LEVELS_NAMED = 8

METRICS = {
    "auc": ("AUC", "The chance that a patient with the outcome is ranked above one without"),
    "r2": ("R²", "The share of the variation that is predicted"),
    "rmse": ("RMSE", "The root mean squared error; lower is better"),
    "mae": ("MAE", "The mean absolute error; lower is better"),
    "rps": ("Ranked probability score", "The squared error of the risks at each cut; lower is better"),
    "calibration_slope": ("Calibration slope", "Ideally 1; below 1, predictions are too extreme"),
    "calibration_in_the_large": ("Calibration in the large", "Ideally 0; above 0, predictions are too low"),
    "brier": ("Brier score", "The squared error of the probabilities; lower is better"),
    "log_loss": ("Log loss", "How surprising the true outcomes were; lower is better"),
    "weighted_kappa": ("Weighted kappa", "Agreement of grades beyond chance, with quadratic weights"),
    "accuracy": ("Accuracy", "The share of patients called correctly"),
    "sensitivity": ("Sensitivity", "The share of those with the outcome who are called positive"),
    "specificity": ("Specificity", "The share of those without it who are called negative"),
    "ppv": ("Positive predictive value", "The share of positive calls that are right"),
    "npv": ("Negative predictive value", "The share of negative calls that are right"),
    "net_benefit": ("Net benefit", "True positives per patient, less false ones weighted by the threshold"),
}
_PERCENTAGES = {"share", "positive", "accuracy", "sensitivity", "specificity", "ppv", "npv"}


@dataclass(frozen=True)
class MetricRow:
    name: str
    label: str
    meaning: str
    estimate: str
    interval: str
    baseline: str
    apparent: str


def metric_rows(results: Results) -> list[MetricRow]:
    return [_row(name, results.metrics[name]) for name in METRICS if name in results.metrics]


def _row(name: str, metric: Metric) -> MetricRow:
    shown = rounder(name, metric)
    baseline = "" if metric.baseline is None else shown(metric.baseline)
    return MetricRow(
        name, *METRICS[name], shown(metric.estimate), span(shown, metric), baseline, shown(metric.apparent)
    )


def rounder(name: str, figure: Interval) -> Callable[[float | None], str]:
    """Round to where the interval's width has two digits, since more is noise; a percentage, a little sooner."""
    scale, sign = (100, "%") if name in _PERCENTAGES else (1, "")
    width = (figure.high - figure.low) * scale if figure.high is not None and figure.low is not None else 0
    width *= 2.5 if sign else 1
    places = min(max(1 - math.floor(math.log10(width)), 0), 8) if width > 0 else 2 * (not sign)
    return lambda value: UNDEFINED if value is None else minus(f"{value * scale:z,.{places}f}{sign}")


def span(shown: Callable[[float | None], str], figure: Interval) -> str:
    return "" if figure.low is None else f"{shown(figure.low)} to {shown(figure.high)}"


def with_interval(name: str, figure: Interval) -> str:
    shown = rounder(name, figure)
    return shown(figure.estimate) + f" ({span(shown, figure)})" * (figure.low is not None)


def support_texts(test: "Support") -> tuple[str, str, str]:
    """The outcome where a rule fires and where it does not, and their difference; blank where there is none."""
    scale, unit = (100, " points") if test.measure == "share" else (1, "")
    gap = Interval(*(defined(scale * value) for value in (test.difference, test.low, test.high)))
    shown = rounder("", gap)
    fired, rest = (
        "" if math.isnan(value) else percent(value) if unit else shown(value)
        for value in (test.among_fired, test.among_rest)
    )
    return fired, rest, "" if gap.low is None else f"{shown(gap.estimate)}{unit} ({span(shown, gap)})"


def significant(value: float, digits: int = 3) -> str:
    if value and not 1e-4 <= abs(value) < 1e7:
        return minus(f"{value:.{digits - 1}e}")
    return minus(f"{value:z,.{max(digits - 1 - math.floor(math.log10(abs(value) or 1)), 0)}f}")


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def minus(number: str) -> str:
    return number.replace("-", "−")


def who(results: Results) -> str:
    """Who was studied, and how many had each outcome."""
    words, counts = counted(results.patients, "patient"), results.levels.values()
    if results.rows != results.patients:
        words += f" ({results.rows:,} rows)"
    if results.events is not None:
        event, share = list(results.levels)[1], results.events / results.rows
        shown = f"{share:.1%}" if 0.001 <= share < 0.1 else percent(share)
        return f"{words}, {counted(results.events, 'event')} ({results.outcome} = {event}; {shown})"
    if len(counts) > MOST_LEVELS_NAMED:
        each = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
        return f"{words}; {len(counts)} levels of {results.outcome}, with {each} in each"
    named = ", ".join(f"{level} ({count:,})" for level, count in results.levels.items())
    return words + f"; {results.outcome} = {named}" * bool(named)


def from_history(results: Results, skill: str, label: Callable[[str], str] = str) -> str:
    """How the model does on everyone before any test; empty where that was not asked."""
    if not results.untested or not (metrics := results.untested.metrics):
        return ""
    figures = [f"{METRICS[skill][0]} {with_interval(skill, metrics[skill])}"]
    figures += [
        f"{METRICS[name][0].lower()} {with_interval(name, metrics[name])}"
        for name in ("calibration_slope", "calibration_in_the_large")
        if name in metrics
    ]
    history = in_words([label(name) for name in results.untested.history])
    return f"From the history alone ({history}), in all the patients: {', '.join(figures)}."


def beyond_chance(difference: Interval, above: str, below: str, neither: str) -> str:
    """The words for where a difference's interval lies."""
    return above if (difference.low or 0) > 0 else below if (difference.high or 0) < 0 else neither


def plain(value: float, digits: int = 4) -> str:
    """A measurement, with no needless zeros."""
    text = significant(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def percent(share: float) -> str:
    """Never rounded to none or to all, unless it is."""
    if 0 < share < 0.0005 or 0.995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99%"
    return minus(f"{share:z.{int(0 < abs(share) < 0.0095)}%}")


def exact_percent(share: float) -> str:
    """Of a round value that was chosen, such as a threshold or a tick."""
    return minus(f"{100 * share:zg}%")


def in_words(items: Sequence[str]) -> str:
    if len(items) > 16:
        items = [*items[:12], f"{len(items) - 12:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
