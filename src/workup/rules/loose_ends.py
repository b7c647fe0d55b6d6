"""Facts that nothing defines, and facts that nothing uses: most often, a name that is misspelt."""

from collections.abc import Iterator, Sequence

from workup.rules.grammar import quoted, written
from workup.rules.implied import bare_names, concluded, used
from workup.rules.problems import MOST_SHOWN, Problem
from workup.rules.syntax import KnowledgeBase, Name
from workup.study.variables import Outcome
from workup.tables.cells import quote
from workup.tables.names import name_key, nearest


def undefined_facts(knowledge: KnowledgeBase) -> Iterator[Problem]:
    """For use without data, which alone can tell a yes/no column from a fact that was forgotten."""
    facts = concluded(knowledge)
    meant = [name.text for name in facts.values()]
    for count, name in enumerate(name for fact, name in bare_names(knowledge).items() if fact not in facts):
        message = f"Nothing defines or concludes {quote(name.text)}, so it must be a yes/no column."
        yield _warning("undefined-fact", message, name, meant, count)


def unused_facts(knowledge: KnowledgeBase, outcome: Outcome) -> Iterator[Problem]:
    defined, needed = concluded(knowledge), {*used(knowledge), name_key(outcome.name)}
    declared = {name_key(fact.name.text): fact.name for fact in knowledge.facts}
    levels = {name_key(level): level for level in outcome.levels}
    meant = [outcome.name, *(name.text for fact, name in defined.items() if fact in needed)]
    unused = {fact: name for fact, name in (defined | declared).items() if fact not in needed}
    for count, (fact, name) in enumerate(unused.items()):
        if fact in levels and fact not in declared:
            fix = f"{written(outcome.name)} = {quoted(levels[fact])}"
            message = f"{quote(name.text)} is a level of the outcome. Write: ... then {fix}"
            yield Problem("unused-fact", message, name.place, fix)
        else:
            message = f"No condition uses {quote(name.text)}, so it has no bearing on {quote(outcome.name)}."
            yield _warning("unused-fact", message, name, () if fact in declared else meant, count)


def _warning(code: str, message: str, name: Name, meant: Sequence[str], count: int) -> Problem:
    # A guess is compared with every name, so thousands of them would take minutes.
    near = nearest(name.text, meant, 0.8) if count < MOST_SHOWN else None
    guess = f" Did you mean {quote(near)}?" if near else ""
    return Problem(code, message + guess, name.place, near and written(near), "warning")
