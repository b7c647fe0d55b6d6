"""The first screen: what is predicted, for whom, how well, how surely, and what should worry the reader."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from workup.evidence.metric import Metric
from workup.findings import Finding, RowsFinding
from workup.report.cells import titled
from workup.report.document import Verdict
from workup.report.sections.groups import FEWEST_IN_GROUP
from workup.report.subject import Subject
from workup.report.wording import (
    exact_percent,
    from_history,
    in_words,
    percent,
    rounder,
    sentence,
    span,
    who,
    with_interval,
)
from workup.tables.cells import ANSWERS, key
from workup.tables.names import counted

_GRADES = ("all but useless", "weak", "moderate", "good", "very good")
_STEPS = {"auc": (0.6, 0.7, 0.8, 0.9), "r2": (0.05, 0.2, 0.4, 0.6)}
_FEWEST_PATIENTS = 20
"""With fewer, an interval can be narrow by mere luck."""
_TOO_FEW = "There are too few patients to show that the model beats knowing nothing. Do not rely on it."
_CHANCE = {"auc": 0.5, "r2": 0.0}

_ROUTINE = {
    *(
        "possible-levels",
        "laboratory-flag",
        "split-column",
        "tick-or-blank",
        "unit-in-cell",
        "redcap",
        "reshaped",
    ),
    *("outcome", "reading", "spelling", "identifier", "constant", "nearly-empty", "collinear"),
    *("missing-values", "missing-code", "rare-level", "detection-limit", "rules", "distance", "update"),
    *(
        "regression-suffices",
        "blend-is-better",
        "panel",
        "firth-resamples",
        "not-validated",
        "pooled-levels",
        "answered",
    ),
}
"""Findings that do not bear on whether the figures can be trusted."""
_ROUTINE_IF_FEW = ("no-outcome", "no-predictors", "outside-range")
_GRAVE = (
    *(
        "outcome-reversed",
        "preselected",
        "rules-saw-data",
        "outcome-leak",
        "follow-up-time",
        "stacked-imputations",
        "synthetic-rows",
        "rules-contradicted",
        "bootstrap-flatters",
    ),
    *(
        "needs-refitting",
        "copied-rows",
        "repeated-patients",
        *_ROUTINE_IF_FEW,
        "tested-differ",
        "miscalibrated",
    ),
    *("rare-class", "absent-columns", "sample-size"),
)
"""Worst first. A finding that is in neither list comes after these."""
_MOST_WORRIES = 4


def verdict(subject: Subject) -> Verdict:
    results, use, outcome = subject.results, subject.model.use, subject.model.outcome
    what = titled(subject.outcome, outcome.unit) + (f", {_levels(subject)}" if outcome.levels else "")
    predicts = f"{what}, from {counted(len(results.predictors), 'predictor')}. The model is {results.method}."
    # Where a model was made says nothing of the patients that it meets elsewhere.
    where = (
        [use.population, use.setting]
        if subject.developed
        else [subject.study.population, subject.study.setting]
    )
    whom = " ".join([*map(sentence, filter(None, where)), who(results) + "."])
    answers = [("Predicts", predicts), ("In whom", whom)]
    if subject.panels:
        best, full = subject.panels.recommended, subject.panels.stepwise[-1]
        price = f", at a cost of {best.cost:g} against {full.cost:g} for all" * subject.panels.priced
        skill = with_interval(subject.kind.skill_name, full.metrics[subject.kind.skill_name])
        kept = f"{len(best.tests)} of {len(full.tests)} tests{price}: {in_words(best.tests)}."
        answers.append(("Keep", f"{kept} With all of them, {subject.skill} is {skill}."))
    answers += [("Update", one.message) for one in results.findings if one.code == "update"]
    tone, headline = _judgement(subject)
    if results.metrics:
        answers += [*_how_well(subject), ("How sure", _how_sure(subject))]
    if before_tests := from_history(results, subject.kind.skill_name, subject.label):
        answers.append(("Before tests", before_tests))
    return Verdict(tone, headline, answers, worries(results.findings, _own_worries(subject)))


def worries(findings: Sequence[Finding], own: Sequence[str] = ()) -> list[str]:
    order = {code: place for place, code in enumerate(_GRAVE)}
    ranked = sorted(
        (one for one in findings if not _is_routine(one)), key=lambda one: order.get(one.code, 99)
    )
    grave = sum(order.get(one.code, 99) <= order["miscalibrated"] for one in ranked)
    found = [one.message for one in ranked]
    found[grave:grave] = own
    shown = max(_MOST_WORRIES, min(grave + len(own), 2 * _MOST_WORRIES))
    return found[:shown] + [f"There are {len(found) - shown} more under “Patients and findings”."] * (
        len(found) > shown
    )


def _is_routine(finding: Finding) -> bool:
    if isinstance(finding, RowsFinding) and finding.code in _ROUTINE_IF_FEW:
        return not finding.is_many
    return finding.code in _ROUTINE


def _levels(subject: Subject) -> str:
    outcome = subject.model.outcome
    if outcome.kind == "binary":
        other, event = outcome.levels
        return "yes or no" if ANSWERS.get(key(event)) else f"{event} against {other}"
    return f"in {len(outcome.levels)} {'grades' if outcome.kind == 'ordinal' else 'classes'}"


def _grade(name: str, value: float) -> str:
    return "useless" if value <= _CHANCE[name] else _GRADES[bisect_right(_STEPS[name], value)]


def _judgement(subject: Subject) -> tuple[str, str]:
    results, name = subject.results, subject.kind.skill_name
    if not results.metrics:
        return "bad", "This model was not validated: nothing is known of how well it predicts."
    skill, loss = results.metrics[name], results.metrics[subject.kind.loss_name]
    if results.patients < _FEWEST_PATIENTS:
        return "bad", _TOO_FEW
    if skill.estimate is None or skill.low is None:
        return "doubtful", "These patients cannot show how well the model tells one outcome from another."
    if skill.low <= _CHANCE[name]:
        if skill.estimate < _STEPS[name][1] and (skill.high or 0) < _STEPS[name][2]:
            return "bad", "The model is useless: it does not clearly beat knowing nothing."
        return "bad", _TOO_FEW
    grade, task = (
        _grade(name, skill.estimate),
        "telling patients apart" if name == "auc" else "predicting the value",
    )
    if skill.estimate < _STEPS[name][0]:
        return "bad", f"The model is {grade}: it beats knowing nothing, but by very little."
    if loss.estimate is not None and loss.baseline is not None and loss.estimate > loss.baseline:
        return "bad", f"The model is {grade} at {task}, but its risks are worse than one figure for everyone."
    codes = {one.code for one in results.findings}
    if codes & {"preselected", "rules-saw-data", "bootstrap-flatters", "outcome-leak"}:
        return "doubtful", f"The model looks {grade} at {task}, but the figures may flatter it."
    if "miscalibrated" in codes:
        return "doubtful", f"The model is {grade} at {task}, but its predictions are not well calibrated."
    # A word that chance could as well have made a lesser one is given with it.
    lower = _grade(name, skill.low)
    tone = "sound" if skill.low >= _STEPS[name][1] else "doubtful"
    if lower == _GRADES[0]:
        return tone, f"The model is {grade} at {task}, and may be {lower}."
    return tone, f"The model is {f'{lower} to ' * (lower != grade)}{grade} at {task}."


def _how_well(subject: Subject) -> Iterator[tuple[str, str]]:
    metrics, outcome = subject.results.metrics, subject.model.outcome

    def figure(name: str, baseline: bool = False) -> str:
        return rounder(name, metrics[name])(metrics[name].baseline if baseline else metrics[name].estimate)

    if not outcome.levels:
        unit, r2 = f" {outcome.unit}".rstrip(), metrics["r2"].estimate
        explained = "none" if not r2 or r2 < 0 else percent(r2)
        yield "How well", f"It explains {explained} of the differences between patients (R² {figure('r2')})."
        errors = f"{figure('mae')}{unit} on average; guessing the mean is out by {figure('mae', True)}{unit}"
        yield "In practice", f"It is out by {errors}."
        return
    if (auc := metrics["auc"].estimate) is not None:
        pair = {
            "binary": "with and without the diagnosis",
            "ordinal": "from either side of a cut between grades",
            "categorical": "with and without a given diagnosis",
        }[outcome.kind]
        rightly = f"{percent(auc)} of the time (AUC {figure('auc')})"
        yield (
            "How well",
            f"It puts two patients {pair} in the right order {rightly}; a coin does so half the time.",
        )
    yield "In practice", _calls(subject)


def _calls(subject: Subject) -> str:
    metrics, at = subject.results.metrics, f"At a risk of {exact_percent(subject.results.threshold)} or more"
    accuracy, calls = metrics["accuracy"], list[str]()
    found, cleared = (
        metrics[name].estimate if name in metrics else None for name in ("sensitivity", "specificity")
    )
    if {found, cleared} == {0, 1}:
        return (
            f"{at}, it calls {'everyone' if found else 'no one'} positive, so that threshold is of no use here. "
            "Choose one on clinical grounds, and give it with --threshold."
        )
    calls += [f"finds {percent(found)} of the cases"] if found is not None else []
    calls += [f"clears {percent(cleared)} of the others"] if cleared is not None else []
    calls.append(f"is right for {percent(accuracy.estimate or 0)} of patients")
    it = f"{at}, it" if subject.results.kind == "binary" else "It"
    return f"{it} {in_words(calls)}. One answer for everyone is right for {percent(accuracy.baseline or 0)}."


def _how_sure(subject: Subject) -> str:
    results, name = subject.results, subject.kind.skill_name
    skill: Metric = results.metrics[name]
    limits = span(rounder(name, skill), skill)
    reach = {
        "external": "The model was not refitted to these patients.",
        "centres": "Each centre was predicted by a model made from the others.",
    }.get(results.validation.method, "That is for new patients like these; another hospital may see less.")
    how = "" if results.validation.method == "external" else f", by {results.validation.description}"
    return f"{subject.skill} is {limits or 'undefined'}{' with 95% confidence' * bool(limits)}{how}. {reach}"


def _own_worries(subject: Subject) -> list[str]:
    """What the figures themselves give cause for."""
    metrics, name, found = subject.results.metrics, subject.kind.skill_name, list[str]()
    if not metrics or (overall := metrics[name].low) is None or overall <= _CHANCE[name]:
        return found
    slope = metrics["calibration_slope"]
    if (
        slope.estimate
        and slope.low
        and slope.high
        and not slope.low <= 1 <= slope.high
        and abs(slope.estimate - 1) > 0.1
    ):
        fault = "extreme" if slope.estimate < 1 else "timid"
        found.append(
            f"Predictions are too {fault}: the calibration slope is {with_interval('', slope)}, not 1."
        )
    worse = [
        f"{subject.label(group.by)}: {group.name}"
        for group in subject.results.groups
        if (high := group.metrics[name].high) is not None and high < overall and group.rows >= FEWEST_IN_GROUP
    ]
    return found + [f"{subject.skill} is clearly lower within some groups ({'; '.join(worse[:4])})."] * bool(
        worse
    )
