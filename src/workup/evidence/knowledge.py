"""Bringing a study's rules into its fit, and checking that they may be trusted there."""

from dataclasses import replace

import numpy as np

from workup.audit.left_out import blank_rows, level_lost, without_predictors
from workup.audit.prepare import Prepared
from workup.errors import WorkupError
from workup.evidence.metric import interval_of
from workup.findings import Finding
from workup.learners.knowledge import Knowledge
from workup.model.fingerprint import read_source, seen_before
from workup.model.procedure import kind_of
from workup.rules.bind import bind
from workup.rules.bound import BoundRules
from workup.rules.engine import infer
from workup.rules.graph import precedence_graph
from workup.rules.parse import read_rules
from workup.rules.write import rules_text
from workup.stats.discrimination import Ranking
from workup.study.cohort import Cohort
from workup.study.settings import Study
from workup.tables.names import listed

_SHOWS_EVERY_LEVEL = 200
"""In a smaller cohort, a rule about a level that nobody has is more likely sound than misspelt."""


def with_rules(prepared: Prepared, as_written: Study) -> tuple[Prepared, Knowledge]:
    assert as_written.rules
    rules, cohort, set_aside = read_rules(as_written.rules), prepared.cohort, prepared.left_out
    if who := seen_before([*map(read_source, rules.learned_from)], cohort):
        raise WorkupError(
            f"{who} that the rules in {rules.source} were learned from, so no validation on them could be "
            "honest. Fit with the original rules, or use these on other patients."
        )
    few = cohort.n_patients < _SHOWS_EVERY_LEVEL
    bound = bind(
        rules, cohort.variables, cohort.outcome, set_aside, declared=prepared.declared, few_patients=few
    )
    findings = [Finding("rules", (), problem.told(rules.source)) for problem in bound.warnings]
    findings += _contradiction(bound, cohort, event_assumed=not (as_written.positive or as_written.levels))
    if as_written.within is not None:
        distances = precedence_graph(bound).attributes()
        near = [distances.get(variable.name, np.inf) <= as_written.within for variable in cohort.variables]
        if not any(near):
            raise WorkupError(
                f"No column is within {as_written.within} of the diagnosis. See `workup rules graph`."
            )
        far = tuple(variable.name for variable, kept in zip(cohort.variables, near, strict=True) if not kept)
        message = f"Left out as further than {as_written.within} from the diagnosis in the rules: {listed(far, 30)}."
        findings += [Finding("distance", far, message)] * bool(far)
        cohort, set_aside = cohort.with_variables(np.flatnonzero(near)), (*set_aside, *far)
        if (blank := blank_rows(cohort.values, len(cohort.y))).any():
            if objection := level_lost(blank, cohort.outcome, cohort.y):
                raise WorkupError(objection)
            findings.append(without_predictors(blank, cohort.outcome, cohort.y))
            cohort = cohort.with_rows(~blank)
    seen = {variable.name: variable.levels for variable in cohort.variables}
    unseen = {
        name: tuple(sorted({*levels} - {*seen.get(name, levels)}))
        for name, levels in prepared.declared.items()
    }
    declared = {name: levels for name, levels in unseen.items() if levels}
    knowledge = Knowledge(rules_text(rules), cohort.variables, cohort.outcome, set_aside, declared)
    return replace(prepared, cohort=cohort, findings=(*prepared.findings, *findings)), knowledge


def _contradiction(bound: BoundRules, cohort: Cohort, event_assumed: bool) -> list[Finding]:
    kind, outcome = kind_of(cohort.outcome), cohort.outcome
    if kind.n_slopes > 1:
        return []
    inference = infer(bound, cohort.values)
    score = np.hstack([kind.toward(target.level) for target in inference.targets]) @ inference.certainty
    higher = cohort.y > cohort.y.mean()
    auc = interval_of(
        Ranking(score[None]).auc(higher * 1.0, np.ones((1, len(score)))), cohort.patients, widening=1.0
    )
    if auc.high is None or auc.high >= 0.5:
        return []
    seen = (
        f"The data contradict the rules as a whole: their AUC is {auc.estimate:.2f} ({auc.low:.2f} to "
        f"{auc.high:.2f}), where 0.5 is chance. The outcome {outcome.name!r} may be coded in reverse."
    )
    if event_assumed and outcome.kind == "binary":
        raise WorkupError(
            f"rules-contradicted: {seen} The event was assumed to be {outcome.levels[1]!r}. "
            f"Check the coding, then state it: --positive {outcome.levels[0]} if it is reversed, "
            f"or --positive {outcome.levels[1]} if not."
        )
    return [Finding("rules-contradicted", (outcome.name,), f"{seen} The fit goes on as the study states it.")]
