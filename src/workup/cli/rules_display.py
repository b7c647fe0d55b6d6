"""What `workup rules` shows in a terminal."""

from __future__ import annotations

from heapq import nsmallest
from typing import TYPE_CHECKING

from workup.cli.terminal import say, show_table

if TYPE_CHECKING:
    from workup.api import RulesCheck, RulesGraph
    from workup.rules.support import Support
    from workup.rules.trace import Trace

_STATES = {"true": "fired", "unknown": "undecided", "false": "did not fire"}
_MOST_LINES, _MOST_ONWARD = 250, 12


def _show_some(headings: list[str], rows: list[list[str]]) -> None:
    show_table(headings, rows[:_MOST_LINES])
    if len(rows) > _MOST_LINES:
        say(f"The first {_MOST_LINES} of {len(rows):,} lines. --json gives them all.")


def show_check(checked: RulesCheck) -> None:
    size = "" if checked.rows is None else f", on {checked.rows:,} row{'s' * (checked.rows != 1)}"
    say(f"{checked.source}: rules for {checked.outcome!r}{size}.")
    tested = any(rule.support for rule in checked.rules)
    if checked.rules:
        rows = []
        for rule in checked.rules:
            counts = [
                rule.text.removeprefix("rule "),
                f"{rule.fires:,}",
                f"{rule.unknown:,}" * bool(rule.unknown),
            ]
            for cells in [_support(test, checked.outcome) for test in rule.support] or [[]]:
                rows.append(counts + cells)
                counts = [""] * 3
        headings = ["Outcome if it fires, if not", "Difference (95% interval)", "The data"]
        _show_some(["Rule", "Fires", "Unknown", *headings * tested], rows)
    if tested:
        say("\nRules that are edited to suit these figures will look better on these data than they are.")
    if checked.findings:
        show_table(["Finding", "What was seen and done"], [[f.code, f.message] for f in checked.findings])
    if checked.problems:
        # Warnings come before notes, so that a long list never hides one behind them.
        problems = sorted(checked.problems, key=lambda problem: problem.severity == "note")
        _show_some(
            ["Line", "Kind", "Problem"],
            [[f"{p.place.line}:{p.place.column}", f"{p.severity}: {p.code}", p.message] for p in problems],
        )
    else:
        say("\nNo problem was found in the rules.")
    if checked.rows is None:
        say("Name a data file too, to check the columns and levels.")
    elif tested:
        say("To use the rules in a model, give their file to `workup fit` with --rules.")


def _support(test: Support, outcome: str | None) -> list[str]:
    from workup.report.wording import support_texts

    fired, rest, difference = (text.replace("−", "-") or "-" for text in support_texts(test))
    level = "" if test.outcome == outcome else f"{test.outcome}: "
    return [f"{level}{fired}, {rest}", difference, test.verdict]


def show_trace(trace: Trace) -> None:
    for goal in trace.goals:
        if not goal.is_fact:
            verdict = f"certainty {goal.certainty:+.2f}"
        else:
            verdict = (
                f"holds, {goal.certainty:.0%}"
                if goal.certainty
                else "unknown"
                if goal.most
                else "does not hold"
            )
        if goal.least != goal.most and not goal.is_fact:
            verdict += f"; what is unknown leaves it within {goal.least:+.2f} to {goal.most:+.2f}"
        say(f"{goal.name}: {verdict}")
        for state, word in _STATES.items():
            for step in (step for step in goal.steps if step.state == state):
                values = ", ".join(f"{name}: {value}" for name, value in step.values.items())
                if step.rule == goal.name:
                    say(f"  {step.text}  [{values}]")
                else:
                    weight = f"{step.contribution:+.2f}" if state == "true" else ""
                    say(f"  {word + ' ' + weight:13} {step.rule}: {step.text}  [{values}]")
        say("")
    if not trace.could_change:
        say("No unknown value could change the conclusion.")
    else:
        say("Unknown, and could still change it:")
    for question in trace.could_change:
        say(f"  {question.column}: for {', '.join(question.concluding)} ({', '.join(question.rules)})")
    say("A certainty is the weight of the rules, from -1 to +1. It is not a probability.")


def show_graph(result: RulesGraph, distances: dict[str, dict[str, int]]) -> None:
    def onward(name: str) -> str:
        reached = distances.get(name, {})
        nearest = [
            f"{other} {reached[other]}" for other in nsmallest(_MOST_ONWARD, reached, reached.__getitem__)
        ]
        return ", ".join(nearest) + f" and {len(reached) - len(nearest):,} more" * (
            len(reached) > len(nearest)
        )

    say(f"Distances to {result.outcome!r}, in links from a condition to its conclusion.")
    _show_some(
        ["Attribute", "Distance", "All that it leads to"],
        [[name, str(far or "no bearing"), onward(name)] for name, far in result.attributes.items()],
    )
    if facts := [name for name in distances if name not in result.attributes]:
        _show_some(
            ["Fact", "Distance", "All that it leads to"],
            [[name, str(distances[name].get(result.outcome, "no bearing")), onward(name)] for name in facts],
        )
