"""What rules are worth: log loss on the patients left over, after fitting `auto` to a random few.

Takes a CSV with a 0/1 outcome, and a rules file that was written without regard to it.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from joblib import Parallel, delayed

import workup
from benchmarks.timing import marked, print_header, print_row
from workup.rules.parse import read_rules
from workup.rules.write import rules_text

WAYS = ("none", "as written", "reversed", "shuffled")


def spoilt(path: Path, outcome: str, how: str, rng: np.random.Generator) -> str:
    """Every rule about the outcome reversed; or all conclusions shuffled, each for or against at random."""
    knowledge = read_rules(str(path))
    rules = list(knowledge.rules)
    if how == "reversed":
        rules = [
            replace(rule, against=not rule.against) if rule.conclusion.text == outcome else rule
            for rule in rules
        ]
    elif how == "shuffled":
        facts = {rule.conclusion.text for rule in rules}
        # Rules that rest on facts keep their conclusions, so that no cycle is made.
        free = [index for index, rule in enumerate(rules) if getattr(rule.condition, "text", "") not in facts]
        for index, other in zip(free, rng.permutation(free), strict=True):
            rules[index] = replace(rules[index], conclusion=knowledge.rules[other].conclusion)
        rules = [
            replace(rule, against=rng.random() < 0.5) if rule.conclusion.text == outcome else rule
            for rule in rules
        ]
    return rules_text(replace(knowledge, rules=tuple(rules)))


def loss(table: pl.DataFrame, outcome: str, rules: Path, how: str, size: int, draw: int, model: str) -> float:
    rng = np.random.default_rng([draw, size])
    order = rng.permutation(len(table))
    train, test = table[order[:size]], table[order[size:]]
    levels = {
        name: {"levels": table[name].drop_nulls().unique().sort().to_list()}
        for name in table.select(pl.col(pl.String)).columns
    }
    with TemporaryDirectory() as folder:
        path = Path(folder, "given.rules")
        path.write_text(spoilt(rules, outcome, how, rng), encoding="utf-8")
        flags = {"model": model, "rules": None if how == "none" else path, "variables": levels, "seed": draw}
        fitted = workup.fit(train, outcome=outcome, positive=1, validation="none", **flags).model
    # Every patient is scored: a level that the few did not have counts as not known.
    risk = fitted.numbers(
        fitted.reader.read(test.select(variable.name for variable in fitted.variables)).values
    )[0]
    return float(-np.log(np.where(test[outcome] == 1, risk, 1 - risk)).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("outcome")
    parser.add_argument("rules", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--draws", type=int, default=60)
    given = parser.parse_args()
    table = pl.read_csv(given.data).drop("fold", strict=False)
    losses = {}
    for size in (30, 60, 90, round(0.8 * len(table))):
        runs = (
            delayed(loss)(table, given.outcome, given.rules, how, size, draw, given.model)
            for how in WAYS
            for draw in range(given.draws)
        )
        losses[size] = np.reshape(Parallel(-1)(runs), (len(WAYS), -1)).mean(1)
    print_header("Patients", "No rules", "With rules", "Reversed", "Shuffled")
    for size, (none, written, *wrong) in losses.items():
        with_rules = marked(f"{written:.3f}", size == 30 and written > losses[90][0])
        print_row(
            size, f"{none:.3f}", with_rules, *(marked(f"{one:.3f}", one > 1.03 * none) for one in wrong)
        )
