"""Reading revised rules back out of a trained KBANN network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workup.arrays import Floats
from workup.errors import WorkupError
from workup.learners.informed.layered import RuleNetwork
from workup.learners.informed.wiring import Link, Wiring
from workup.learners.knowledge import Knowledge
from workup.model.fingerprint import source_text, sources
from workup.model.model import Model
from workup.rules import syntax
from workup.rules.bind import bind
from workup.rules.bound import AtLeast, BoundRule, BoundRules, Comparison, Condition, Not
from workup.rules.engine import infer
from workup.rules.write import condition_text, rules_text
from workup.tables.names import name_key

SYNTHETIC_PATIENTS = 4096
WEAKEST = 0.05
"""A rule whose confidence falls below this is dropped."""


@dataclass(frozen=True)
class Extraction:
    text: str
    """A valid rules file."""
    changes: tuple[str, ...]
    agreement: float
    agreement_before: float
    """The shares of synthetic patients on whom the revised and the original rules side with the network."""

    def __repr__(self) -> str:
        agreement = (
            f"The revised rules agree with the network on {self.agreement:.0%} of {SYNTHETIC_PATIENTS:,} synthetic "
            f"patients; the original rules, on {self.agreement_before:.0%}."
        )
        return "\n".join([*(self.changes or ["No rule changed."]), agreement])


def extract_rules(model: Model) -> Extraction:
    network = model.fitted.predictor
    if not isinstance(network, RuleNetwork):
        raise WorkupError(
            f"Rules can be extracted only from a model fitted with --model kbann; this is {model.method}."
        )
    # The model holds no patient, so its units are studied on draws from its joint distribution.
    x = model.joint.synthetic(model.encoding.layout, SYNTHETIC_PATIENTS, np.random.default_rng(0))
    reviser = _Reviser(network, model, x)
    original = network.knowledge.bound.knowledge
    revised = replace(
        reviser.revise(original),
        learned_from=(*original.learned_from, *map(source_text, sources(model.evidence))),
        heading="Revised by a network trained on data. Review each change before use.",
    )
    agreements = (_agreement(rules, network, model, x) for rules in (revised, original))
    return Extraction(rules_text(revised), tuple(dict.fromkeys(reviser.changes)), *agreements)


class _Reviser:
    def __init__(self, network: RuleNetwork, model: Model, x: Floats) -> None:
        self.network, self.kind, self.wiring = network, model.kind, Wiring(network.knowledge, model.kind)
        self.weights, self.values = network.weights[0], network.knowledge.values(x)[:, 0]
        self.signals = np.concatenate([network.inputs(x)[0], network.values(x)[0, : network.layers[-1]]])
        self.changes: list[str] = []

    def revise(self, knowledge: syntax.KnowledgeBase) -> syntax.KnowledgeBase:
        edited: dict[int, Any] = {}
        for rule in self.wiring.knowledge.bound.rules:
            assert rule.syntax.condition
            edited[id(rule.syntax)] = replace(
                rule.syntax, condition=self._reworded(rule.syntax.condition, rule)
            )
        facts, rules = (
            tuple(edited.get(id(one), one) for one in part) for part in (knowledge.facts, knowledge.rules)
        )
        reworded = replace(knowledge, facts=facts, rules=rules)
        confidences = self._confidences(_bound(reworded, self.wiring.knowledge))
        weighed = [
            replace(rule, confidence=min(round(20 * confidences[id(rule)]) / 20, 1.0)) for rule in rules
        ]
        kept = _still_needed(knowledge, weighed)
        for old, now in zip(knowledge.rules, kept, strict=True):
            if now is None:
                self.changes.append(f"{old.name.text}: dropped")
            elif now.confidence != old.confidence:
                self.changes.append(
                    f"{old.name.text}: confidence {old.confidence:.0%} becomes {now.confidence:.0%}"
                )
        concluded = {name_key(rule.conclusion.text) for rule in kept if rule}
        facts = tuple(fact for fact in facts if fact.condition or name_key(fact.name.text) in concluded)
        return replace(reworded, facts=facts, rules=tuple(filter(None, kept)))

    def _truth(self, link: Link) -> Floats:
        truth = self.signals[self.wiring.sources(link.node)].sum(0)
        return 1 - truth if link.negated else truth

    def _confidences(self, bound: BoundRules) -> dict[int, float]:
        """How far each rule's firing moves the unit that it concludes, the other rules being equal."""
        fires = infer(bound, self.values).states > 0
        found = {id(rule.syntax): rule.confidence for rule in bound.rules}
        outputs = self.weights[len(self.wiring.units) :] @ self.signals / self.kind.per_log_odds
        for fact in (*range(len(bound.facts)), None):
            # A rule that fires for nobody, or for all, has shown nothing and is left alone.
            own = [
                index
                for index, rule in enumerate(bound.rules)
                if rule.target.fact == fact and np.ptp(fires[index] * 1)
            ]
            moved = outputs if fact is None else self._truth(Link(self.wiring.facts[fact]))[None]
            effects = np.linalg.lstsq(np.vstack([fires[own], np.ones(fires.shape[1])]).T, moved.T)[0]
            for rule, effect in zip((bound.rules[index] for index in own), effects, strict=False):
                effect = -effect if rule.against else effect
                if fact is None:
                    toward = self.kind.toward(rule.target.level)
                    found[id(rule.syntax)] = float(np.tanh(effect @ toward / max(toward @ toward, 0.1) / 2))
                else:
                    found[id(rule.syntax)] = float(
                        effect[0] / max(np.ptp(np.quantile(moved, [0.02, 0.98])), 0.1)
                    )
        return found

    def _reworded(self, written: syntax.Condition, rule: BoundRule) -> syntax.Condition:
        new = self._revised(written, rule.condition)
        if new != written:
            self.changes.append(f"{rule.name}: {condition_text(written)} becomes {condition_text(new)}")
        return new

    def _revised(
        self, written: syntax.Condition, bound: Condition, negated: bool = False
    ) -> syntax.Condition:
        """Binding moved the negations inward, but left the shape of the tree alone."""
        bound = bound.child if isinstance(bound, Not) else bound
        if isinstance(written, syntax.Negation):
            return replace(written, child=self._revised(written.child, bound, not negated))
        if isinstance(written, syntax.Several) and isinstance(bound, AtLeast):
            pairs = zip(written.children, bound.children, strict=True)
            needed = self._needed(bound)
            children = tuple(self._revised(child, own, negated) for child, own in pairs)
            return syntax.Several(len(children) - needed + 1 if negated else needed, children)
        if (
            isinstance(written, syntax.Compare)
            and isinstance(bound, Comparison)
            and bound.operator[0] in "<>"
        ):
            return self._moved(written, bound)
        return written

    def _needed(self, gate: AtLeast) -> int:
        """The M of the M-of-N rule that best mimics the unit, if that is clearly not the one written."""
        unit = self.wiring.gates[gate]
        activation = self._truth(Link(unit))
        count = np.sum([self._truth(link) > 0.5 for link in unit.links], 0)
        holds = count >= np.arange(1, len(unit.links) + 1)[:, None]
        likeness = (
            holds @ (activation - activation.mean()) / len(count) / (holds.std(-1) * activation.std() + 1e-9)
        )
        return int(likeness.argmax()) + 1 if likeness.max() > likeness[gate.m - 1] + 0.25 else gate.m

    def _moved(self, written: syntax.Compare, test: Comparison) -> syntax.Compare:
        """Move a threshold that has shifted by more than a fifth of its soft width."""
        wiring, cuts = self.wiring, self.network.cuts
        node = wiring.thresholds[test]
        assert node.comparison is not None
        row = self.weights[wiring.place[node]]
        gain, width = row[wiring.first_inputs[-1] + node.comparison], cuts.width[0, node.comparison]
        if gain <= 0.1 or abs(row[wiring.width] / gain) < 0.2:
            return written
        shift = -row[wiring.width] / gain * width * (1 if test.operator[0] == ">" else -1)
        places = 1 - int(np.floor(np.log10(4 * width)))
        match written.left, written.right:
            case _, syntax.Number(value):
                return replace(written, right=syntax.Number(round(value + shift, places)))
            case syntax.Number(value), _:
                return replace(written, left=syntax.Number(round(value - shift, places)))
        terms = written.right, syntax.Number(round(abs(shift), places))
        return replace(written, right=syntax.Arithmetic(terms, ("+" if shift > 0 else "-",)))


def _still_needed(knowledge: syntax.KnowledgeBase, rules: list[syntax.Rule]) -> list[syntax.Rule | None]:
    """None for each rule that is dropped. A needed conclusion keeps its last rule, at the least confidence."""
    kept: list[syntax.Rule | None] = [rule if rule.confidence >= WEAKEST else None for rule in rules]
    concluded = {name_key(rule.conclusion.text) for rule in kept if rule}
    concluded |= {name_key(fact.name.text) for fact in knowledge.facts if fact.condition}
    for index in sorted(range(len(rules)), key=lambda index: -rules[index].confidence):
        if (name := name_key(rules[index].conclusion.text)) not in concluded:
            concluded.add(name)
            kept[index] = replace(rules[index], confidence=WEAKEST)
    was_used = _used(knowledge, rules)
    while True:
        idle = was_used - _used(knowledge, kept)
        if not any(rule and name_key(rule.conclusion.text) in idle for rule in kept):
            return kept
        kept = [None if rule and name_key(rule.conclusion.text) in idle else rule for rule in kept]


def _used(knowledge: syntax.KnowledgeBase, rules: Sequence[syntax.Rule | None]) -> set[str]:
    conditions = replace(knowledge, rules=tuple(filter(None, rules))).conditions()
    return {name_key(name.text) for condition in conditions for name in syntax.names_in(condition)}


def _bound(rules: syntax.KnowledgeBase, like: Knowledge) -> BoundRules:
    return bind(
        rules, like.variables, like.outcome, like.set_aside, declared=like.declared, few_patients=True
    )


def _agreement(rules: syntax.KnowledgeBase, network: RuleNetwork, model: Model, x: Floats) -> float:
    """Certainties are not risks, so the rules call as many patients "higher" as the network does."""
    knowledge, kind = network.knowledge, model.kind
    inference = infer(_bound(rules, knowledge), knowledge.values(x)[:, 0])
    said = np.stack([kind.toward(target.level) for target in inference.targets], 1) @ inference.certainty
    scores = network.scores(x, kind)
    if kind.n_slopes > 1:
        return float(np.mean(kind.call(kind.predict(said[None])) == kind.call(kind.predict(scores))))
    score = scores[0].mean(0)
    higher = score > (0 if kind.n_levels else np.median(score))
    return float(np.mean((np.argsort(np.argsort(said[0], kind="stable")) >= (~higher).sum()) == higher))
