"""What can be seen to be amiss in a knowledge base without looking at any patient."""

from collections.abc import Iterator

from workup.rules.bound import BoundRule, BoundRules, FactRef, leaves
from workup.rules.grammar import written
from workup.rules.implied import bare_names, concluded, used
from workup.rules.levels import nearest
from workup.rules.problems import Problem
from workup.rules.regions import Region, Regions, inside, overlap
from workup.rules.syntax import KnowledgeBase
from workup.tables.cells import quote
from workup.tables.names import name_key


def undefined_facts(knowledge: KnowledgeBase) -> Iterator[Problem]:
    """For use without data, which alone can tell a yes/no column from a fact that was forgotten."""
    facts = concluded(knowledge)
    names = [name.text for name in facts.values()]
    for fact, name in bare_names(knowledge).items():
        if fact not in facts:
            near = nearest(name.text, names, 0.8)
            message = f"Nothing defines or concludes {quote(name.text)}, so it must be a yes/no column."
            guess = f" Did you mean {quote(near)}?" if near else ""
            yield Problem("undefined-fact", message + guess, name.place, near and written(near), "warning")


def unused_facts(bound: BoundRules) -> Iterator[Problem]:
    knowledge, outcome = bound.knowledge, bound.outcome.name
    defined, needed = concluded(knowledge), used(knowledge)
    declared = {name_key(fact.name.text): fact.name for fact in knowledge.facts}
    meant = [outcome, *(name.text for fact, name in defined.items() if fact in needed)]
    for fact, name in (defined | declared).items():
        if fact not in needed and fact != name_key(outcome):
            near = None if fact in declared else nearest(name.text, meant, 0.8)
            message = f"No condition uses {quote(name.text)}, so it has no bearing on {quote(outcome)}."
            guess = f" Did you mean {quote(near)}?" if near else ""
            yield Problem("unused-fact", message + guess, name.place, near and written(near), "warning")


def inconsistencies(bound: BoundRules) -> Iterator[Problem]:
    regions = Regions(bound)
    compared: dict[int | None, list[_Compared]] = {}
    graded: set[int | None] = set()
    for rule in bound.rules:
        facts = [
            leaf.fact for leaf, negated in leaves(rule.condition) if isinstance(leaf, FactRef) and not negated
        ]
        certain = rule.confidence == 1 and graded.isdisjoint(facts)
        if not certain:
            graded.add(rule.target.fact)
        region, place = regions.of(rule.condition), (rule.syntax.condition or rule.syntax).place
        if region == []:
            message = f"The condition of {rule.name} can never hold. Should an 'and' be an 'or'?"
            yield Problem("never-holds", message, place, severity="warning")
            continue
        if regions.of(rule.condition, negated=True) == []:
            message = f"The condition of {rule.name} holds for everyone. Should an 'or' be an 'and'?"
            yield Problem("always-holds", message, place, severity="warning")
        compared.setdefault(rule.target.fact, []).append(_Compared(rule, region, certain))
    for fact, group in compared.items():
        if fact is not None and all(one.rule.against for one in group):
            message = (
                f"Rules argue only against {quote(bound.facts[fact])}, so it never holds. Add one for it."
            )
            yield Problem("never-holds", message, group[0].rule.syntax.place, severity="warning")
        yield from _among(bound, group)


class _Compared:
    def __init__(self, rule: BoundRule, region: Region | None, certain: bool) -> None:
        self.rule, self.region, self.certain = rule, region, certain

    def implies(self, other: "_Compared") -> bool:
        if self.region is None or other.region is None:
            return self.rule.condition == other.rule.condition
        return inside(self.region, other.region)


def _among(bound: BoundRules, group: list[_Compared]) -> Iterator[Problem]:
    """At most one problem for each rule, the gravest, so that n like rules do not give n² of them."""
    # A wider rule has a box that constrains no column but those of the narrower rule's first box.
    by_column: dict[int, dict[frozenset[int], list[tuple[int, _Compared]]]] = {}
    for one in group:
        for box in one.region or [{}]:
            first = min(box, default=-1)
            by_column.setdefault(first, {}).setdefault(frozenset(box), []).append((box.get(first, 0), one))
    order = {one: index for index, one in enumerate(group)}
    sure: dict[tuple[int | None, bool], list[_Compared]] = {}
    for one in group:
        box = one.region[0] if one.region else {}
        candidates = (
            other
            for column, own in {-1: 0, **box}.items()
            for columns, others in by_column.get(column, {}).items()
            if columns <= box.keys()
            for cells, other in others
            if own & cells == own
        )
        found = None
        for other in candidates:
            if other is one or other.rule.target != one.rule.target or not one.implies(other):
                continue
            same = other.implies(one)
            if not same or order[other] < order[one]:
                problem = _nested(bound, one, other, same)
                found = problem if problem.severity == "warning" else found or problem
                if problem.severity == "warning":
                    break
        if one.certain and one.region and one.rule.target.fact is None:
            if not found or found.severity == "note":
                found = _clash(bound, one, sure) or found
            sure.setdefault((one.rule.target.level, one.rule.against), []).append(one)
        if found:
            yield found


def _nested(bound: BoundRules, narrow: _Compared, wide: _Compared, same: bool) -> Problem:
    name, other, place = narrow.rule.name, wide.rule.name, narrow.rule.syntax.place
    target = quote(bound.name_of(narrow.rule.target))
    whenever = (
        f"{name} and {other} hold for the same patients"
        if same
        else f"Whenever {name} fires, so does {other}"
    )
    if narrow.rule.against != wide.rule.against:
        message = f"{whenever}, and they disagree about {target}."
        if same or (wide.certain and narrow.rule.target.fact is None):
            return Problem("contradictory", message + " Remove or narrow one.", place, severity="warning")
        return Problem(
            "contradictory", f"{message} That is right if {name} is an exception.", place, severity="note"
        )
    if same:
        effect = "one adds nothing" if wide.certain or narrow.certain else "the same evidence counts twice"
        return Problem("duplicate", f"{whenever}, so {effect}. Remove one.", place, severity="warning")
    if wide.certain:
        message = f"{whenever}, which is certain, so {name} adds nothing."
        return Problem("subsumed", message, place, severity="warning")
    return Problem("subsumed", f"{whenever}, and their confidences combine.", place, severity="note")


def _clash(
    bound: BoundRules, one: _Compared, earlier: dict[tuple[int | None, bool], list[_Compared]]
) -> Problem | None:
    level, against = one.rule.target.level, one.rule.against
    for (other_level, other_against), others in earlier.items():
        rivals = None not in (level, other_level) and not against and not other_against
        if against != other_against if level == other_level else rivals:
            for other in others:
                if overlap(one.region or [], other.region or []):
                    message = (
                        f"{one.rule.name} and {other.rule.name} are both certain, can fire together, and "
                        f"disagree about {quote(bound.outcome.name)}. Narrow one, or lower its confidence."
                    )
                    return Problem("contradictory", message, one.rule.syntax.place, severity="warning")
    return None
