"""Running a knowledge base over a table of patients."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from workup import progress
from workup.arrays import Bools, Floats
from workup.errors import WorkupError
from workup.expert.data import AsGiven, as_knowledge, relevant
from workup.findings import Finding
from workup.rules.bound import BoundRules
from workup.rules.engine import infer, row_runs
from workup.rules.levels import named_levels
from workup.rules.syntax import Rule
from workup.rules.trace import Trace, trace
from workup.study.file import load_study
from workup.tables.cells import key, quote
from workup.tables.names import counted, matches, name_key, nearest

_TASK = "Running the rules"


class RulesRun:
    """What the rules conclude for each row of the data, in their order."""

    def __init__(self, rules: Any, source: Any, flags: dict[str, Any]) -> None:
        knowledge = as_knowledge(rules)
        study, data = load_study(source, **flags)
        given = AsGiven(knowledge, study, data)
        audit = given.audit
        assert audit.as_read
        self.bound, self._values = given.bound()
        self.rows = audit.as_read.rows
        self.findings = (*relevant(audit.findings, self.bound), *_stray_levels(self.bound, self._values))
        self.problems = self.bound.warnings
        # Identifiers are repeated only if the user has named their column.
        named = matches(study.patient, given.columns) if study.patient else []
        self._patients = audit.as_read.columns[named[0]] if named else None

    def table(self) -> pl.DataFrame:
        """For each row of the data: the conclusion, its certainty, the facts and the rules behind it."""
        who: dict[str, Any] = {"row": self.rows}
        if self._patients:
            texts, codes = self._patients.distinct()
            who["patient"] = pl.Series([None, *texts], dtype=pl.String).gather(codes + 1)
        with progress.watched(_TASK):
            runs = progress.counted(_TASK, row_runs(self.bound, len(self.rows)))
            parts = [self._part({name: one[run] for name, one in who.items()}, run) for run in runs]
        return pl.concat(parts, rechunk=False)

    def _part(self, columns: dict[str, Any], rows: slice) -> pl.DataFrame:
        bound, found = self.bound, infer(self.bound, self._values[:, rows])
        columns["conclusion"] = self._conclusions(found.certainty, [target.level for target in found.targets])
        for index, target in enumerate(found.targets):
            suffix = "" if target.level is None else f"_{bound.outcome.levels[target.level]}"
            for name, numbers in (("certainty", found.certainty), ("least", found.low), ("most", found.high)):
                columns[name + suffix] = _shown(numbers[index])
        columns |= {
            f"fact_{name}": _shown(facts) for name, facts in zip(bound.facts, found.facts, strict=True)
        }
        order = sorted(
            (index for index, rule in enumerate(bound.rules) if isinstance(rule.syntax, Rule)),
            key=lambda index: bound.rules[index].syntax.place,
        )
        names, states = [bound.rules[index].name for index in order], found.states[order]
        return pl.DataFrame(
            columns | {"fired": _joined(names, states == 1), "undecided": _joined(names, states < 0)}
        )

    def _conclusions(self, certainty: Floats, levels: list[int | None]) -> pl.Series:
        """The level that is ahead, if rules argue for one; or else the direction."""
        outcome = self.bound.outcome
        words = [None, *(("for", "against") if outcome.kind == "binary" else ("higher", "lower"))]
        chosen = np.zeros(certainty.shape[1], np.intp)
        if None in levels:
            overall = certainty[levels.index(None)]
            chosen = (overall > 0) + 2 * (overall < 0)
        if named := [index for index, level in enumerate(levels) if level is not None]:
            best = certainty[named].max(axis=0)
            alone = (certainty[named] > best - 1e-6).sum(axis=0) == 1
            ahead = np.where(alone, len(words) + certainty[named].argmax(axis=0), 0)
            chosen = np.where(best > 0, ahead, chosen)
            words += [outcome.levels[level] for level in levels if level is not None]
        return pl.Series(words, dtype=pl.String).gather(chosen)

    def why(self, row: int) -> Trace:
        """Chain backward for one patient. `row` is as in the table: the one that a spreadsheet shows."""
        if row not in self.rows:
            raise WorkupError(
                f"There is no patient in row {row}. They are in rows {self.rows[0]} to {self.rows[-1]}."
            )
        return trace(self.bound, self._values[:, int(np.argmax(self.rows == row))])


def _stray_levels(bound: BoundRules, values: Floats) -> Iterator[Finding]:
    """A mistyped cell is a level of its own, for which a rule would fail to fire without a word."""
    named = named_levels(bound.knowledge)
    for variable, row in zip(bound.variables, values, strict=True):
        own = named.get(name_key(variable.name), {})
        for index, level in enumerate(variable.levels if own else ()):
            near = None if key(level) in own else nearest(level, own.values(), 0.8)
            if near and (count := int((row == index).sum())) <= max(2, len(row) / 100):
                message = (
                    f"{quote(variable.name)} is {quote(level)} in {counted(count, 'row')}, which the rules "
                    f"do not take for {quote(near)}. Correct it if that was meant."
                )
                yield Finding("spelling", (variable.name,), message)


def _shown(numbers: Floats) -> pl.Series:
    return pl.Series(numbers.astype(np.float64).round(4) + 0.0, nan_to_null=True)


def _joined(names: list[str], chosen: Bools) -> pl.Series:
    """For each row, the names that are chosen in (names, rows). Eight at a time, they have only 256 lists."""
    pieces = {}
    for index, codes in enumerate(np.packbits(chosen, axis=0, bitorder="little")):
        lists = [""]
        for name in names[8 * index : 8 * index + 8]:
            lists += [f"{before}{name}, " for before in lists]
        pieces[str(index)] = pl.Series(lists).gather(codes)
    joined = pl.concat_str(pl.all()).str.strip_suffix(", ").replace("", None)
    return pl.DataFrame(pieces).select(joined).to_series()


def run_rules(rules: Any, data: Any, **flags: Any) -> RulesRun:
    """Run a knowledge base as an expert system. The data need no outcome. The rest is as for `check_rules`."""
    with progress.watched(_TASK):
        return RulesRun(rules, data, flags)
