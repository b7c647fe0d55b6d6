"""What `workup rules` shows in a terminal."""

from __future__ import annotations

from math import floor, isnan, log10
from typing import TYPE_CHECKING

from workup.cli.terminal import say, show_table

if TYPE_CHECKING:
    from workup.api import RulesCheck, RulesGraph
    from workup.rules.support import Support
    from workup.rules.trace import Trace

_STATES = {"true": "fired", "unknown": "undecided", "false": "did not fire"}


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
        headings = ["Outcome: fired, rest", "Difference (95% CI)", "The data"]
        show_table(["Rule", "Fires", "Unknown", *headings * tested], rows)
    if tested:
        say("\nRules that are edited to suit these figures will look better on these data than they are.")
    if checked.findings:
        show_table(["Finding", "What was seen and done"], [[f.code, f.message] for f in checked.findings])
    if checked.problems:
        show_table(
            ["Line", "Kind", "Problem"],
            [
                [f"{p.place.line}:{p.place.column}", f"{p.severity}: {p.code}", p.message]
                for p in checked.problems
            ],
        )
    else:
        say("\nNo problem was found in the rules.")
    if checked.rows is None:
        say("Name a data file too, to check the columns and levels.")


def _support(test: Support, outcome: str | None) -> list[str]:
    # Two figures of the interval's width are all that the data know.
    width = test.high - test.low
    decimals = max(0, 1 - floor(log10(width))) if width > 0 else 2

    def shown(number: float, sign: str = "") -> str:
        if isnan(number):
            return "-"
        if test.measure == "share":
            return f"{number:{sign}.0%}"
        return f"{number:{sign},.{decimals}f}"

    level = "" if test.outcome == outcome else f"{test.outcome}: "
    low, middle, high = (shown(number, "+") for number in (test.low, test.difference, test.high))
    return [
        f"{level}{shown(test.among_fired)}, {shown(test.among_rest)}",
        "" if isnan(test.low) else f"{middle} ({low} to {high})",
        test.verdict,
    ]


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


def show_graph(result: RulesGraph) -> None:
    distances = result.distances()

    def onward(name: str) -> str:
        reached = sorted(distances.get(name, {}).items(), key=lambda pair: pair[1])
        return ", ".join(f"{other} {far}" for other, far in reached)

    say(f"Distances to {result.outcome!r}, in links from a condition to its conclusion.")
    show_table(
        ["Attribute", "Distance", "All that it leads to"],
        [[name, str(far or "no bearing"), onward(name)] for name, far in result.attributes.items()],
    )
    if facts := [name for name in distances if name not in result.attributes]:
        show_table(
            ["Fact", "Distance", "All that it leads to"],
            [[name, str(distances[name].get(result.outcome, "no bearing")), onward(name)] for name in facts],
        )
