"""Rules that can never hold, that repeat one another, or that disagree. No patient is looked at."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from workup.rules.bound import BoundRule, BoundRules, FactRef, leaves
from workup.rules.problems import Problem
from workup.rules.regions import Region, Regions, inside, outline, overlap
from workup.tables.cells import quote


def inconsistencies(bound: BoundRules) -> Iterator[Problem]:
    regions = Regions(bound)
    compared: dict[int | None, list[_Compared]] = {}
    graded: set[int | None] = set()
    for order, rule in enumerate(bound.rules):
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
        compared.setdefault(rule.target.fact, []).append(_Compared(rule, order, region, certain))
    for fact, group in compared.items():
        if fact is not None and all(one.rule.against for one in group):
            message = (
                f"Rules argue only against {quote(bound.facts[fact])}, so it never holds. Add one for it."
            )
            yield Problem("never-holds", message, group[0].rule.syntax.place, severity="warning")
        yield from _among(bound, group)


@dataclass(eq=False)
class _Compared:
    rule: BoundRule
    order: int
    region: Region | None
    certain: bool

    def implies(self, other: "_Compared") -> bool:
        if self.region is None or other.region is None:
            return self.rule.condition == other.rule.condition
        return inside(self.region, other.region)


class _Index:
    """Finds the rules that may be wider than a given one, without trying each."""

    def __init__(self, rules: Iterable[_Compared]) -> None:
        self._by_column: dict[int, dict[frozenset[int], list[tuple[int, _Compared]]]] = {}
        for one in rules:
            for box in one.region or [{}]:
                first = min(box, default=-1)
                alike = self._by_column.setdefault(first, {}).setdefault(frozenset(box), [])
                alike.append((box.get(first, 0), one))

    def around(self, one: _Compared) -> Iterator[_Compared]:
        """A wider rule has a box that constrains no column but those of the narrower rule's loosest box."""
        box, tried = min(one.region or [{}], key=len), {one}
        for column, own in {-1: 0, **box}.items():
            for columns, others in self._by_column.get(column, {}).items():
                for cells, other in others if columns <= box.keys() else ():
                    if own & cells == own and other not in tried:
                        tried.add(other)
                        yield other


def _among(bound: BoundRules, group: list[_Compared]) -> Iterator[Problem]:
    """At most one problem for each rule, the gravest, so that n like rules do not give n² of them."""

    def within(one: _Compared, others: Iterable[_Compared]) -> Iterator[Problem]:
        for other in others:
            if other.rule.target == one.rule.target and one.implies(other):
                same = other.implies(one)
                if not same or other.order < one.order:
                    yield _nested(bound, one, other, same)

    every, certain = _Index(group), _Index(one for one in group if one.certain)
    earlier: dict[object, list[_Compared]] = {}
    sure: dict[tuple[int | None, bool], list[_Compared]] = {}
    for one in group:
        # Only an equal rule or a certain one can earn a warning, and any other wider rule gives the same note.
        alike = earlier.setdefault(outline(one.region) if one.region else one.rule.condition, [])
        grave = (p for p in within(one, chain(alike, certain.around(one))) if p.severity == "warning")
        found = next(chain(grave, within(one, every.around(one))), None)
        alike.append(one)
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
