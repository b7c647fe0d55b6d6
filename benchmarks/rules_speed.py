"""Workup's rule engine against CLIPS: 200 rules over 100,000 patients, on one thread each.

Needs the extra `bench`. Both start from a table in memory and rules that are already compiled, and end with
every patient's conclusions in Python. Workup is timed with confidences and unknowns. CLIPS has the easier
task of the same rules at 100%, where its conclusions must be Workup's.
"""

import os

os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1"))

import re
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import clips
import numpy as np
import polars as pl

from benchmarks.timing import marked, print_header, print_row, seconds
from workup.arrays import Floats
from workup.rules.bind import bind
from workup.rules.bound import BoundRules
from workup.rules.engine import infer
from workup.rules.implied import implied_outcome
from workup.rules.parse import parse_rules
from workup.rules.syntax import KnowledgeBase
from workup.study.variables import Variable

TARGET = 100
NUMBERS, SIGNS, LEVELS = 20, 10, ("a", "b", "c")
LAYERS = [(25, 100), (10, 70), (1, 30)]
"""Conclusions and rules in each layer; the last is the diagnosis."""


def patients(rng: np.random.Generator, rows: int) -> tuple[list[Variable], Floats]:
    values = np.vstack([rng.normal(size=(NUMBERS, rows)).round(2), rng.integers(3, size=(SIGNS, rows))])
    values[rng.random(values.shape) < 0.1] = np.nan
    blank = {"label": "", "unit": "", "seen": None, "missing": (), "spellings": {}, "bounds": None}
    return [
        Variable(name=f"x{i}", levels=LEVELS * (i >= NUMBERS), **blank) for i in range(len(values))
    ], values


def knowledge_bases(rng: np.random.Generator) -> tuple[KnowledgeBase, list[str]]:
    """The same rules in both languages. Each has two to four conditions, and rests on the layer below."""
    ours = []
    slots = " ".join(f"(slot x{i})" for i in range(NUMBERS + SIGNS))
    theirs = [f"(deftemplate patient (slot id) {slots})"]
    below: list[str] = []
    for layer, (width, count) in enumerate(LAYERS):
        names = [f"f{layer}_{i}" for i in range(width)] if width > 1 else ["disease"]
        theirs += [f"(deftemplate {name} (slot id))" for name in names]
        for number in range(count):
            facts = list(rng.choice(below, rng.integers(1, 3), replace=False)) if below else []
            words, slot_tests = [], []
            for i in rng.choice(NUMBERS + SIGNS, rng.integers(2, 5) - len(facts), replace=False):
                if i < NUMBERS:
                    sign, side = (">=", 1) if rng.random() < 0.5 else ("<", -1)
                    threshold = round(side * rng.uniform(0, 1.5), 2)
                    words.append(f"x{i} {sign} {threshold}")
                    slot_tests.append(f"(x{i} ?x{i}&~nil&:({sign} ?x{i} {threshold}))")
                else:
                    level, negated = rng.choice(LEVELS), rng.random() < 0.25
                    words.append(f'{"not " * negated}x{i} = "{level}"')
                    slot_tests.append(f"(x{i} {'~nil&~' * negated}{level})")
            name, conclusion = f"R{len(ours)}", names[number % width]
            ours.append(
                f"rule {name}: if {' and '.join(facts + words)} then {conclusion} ({rng.integers(20, 96)}%)"
            )
            joins = " ".join(f"({fact} (id ?id))" for fact in facts)
            patterns = f"(patient (id ?id) {' '.join(slot_tests)}) {joins}"
            theirs.append(f"(defrule {name} {patterns} => (assert ({conclusion} (id ?id))))")
        below = names
    return parse_rules("\n".join(ours)), theirs


def with_clips(
    constructs: list[str], values: Floats, batch: int
) -> tuple[dict[str, list[int]], float, float]:
    """Who has each conclusion; the seconds in all; and those in which CLIPS takes in patients and reasons.

    Facts go in and out through files: `load-facts` is 2 to 13 times quicker than any form of `assert`.
    """
    environment = clips.Environment()
    for construct in constructs:
        environment.build(construct)
    conclusions = " ".join(
        template.name for template in environment.templates() if template.name != "patient"
    )
    found: dict[str, list[int]] = {}
    with TemporaryDirectory() as folder:
        started, inside = perf_counter(), 0.0
        texts = as_facts(values)
        for start in range(0, len(texts), batch):
            given, saved = Path(folder, f"{start}.in"), Path(folder, f"{start}.out")
            given.write_text("\n".join(texts[start : start + batch]), encoding="utf-8")
            entered = perf_counter()
            environment.reset()
            environment.load_facts(str(given))
            environment.run()
            inside += perf_counter() - entered
            environment.eval(f'(save-facts "{saved.as_posix()}" local {conclusions})')
            for name, who in re.findall(r"\((\w+) \(id (\d+)", saved.read_text(encoding="utf-8")):
                found.setdefault(name, []).append(int(who))
        return found, perf_counter() - started, inside


def as_facts(values: Floats) -> list[str]:
    table = pl.DataFrame({f"x{i}": row for i, row in enumerate(values)}).fill_nan(None).with_row_index("id")
    table = table.with_columns(
        pl.nth(range(NUMBERS + 1, table.width)).replace_strict([0.0, 1.0, 2.0], LEVELS)
    )
    slots = [pl.format(f"({name} {{}})", name) for name in table.columns]
    return (
        table.select(pl.concat_str(pl.lit("(patient "), *slots, pl.lit(")"), ignore_nulls=True))
        .to_series()
        .to_list()
    )


def disagreements(certain: BoundRules, values: Floats, theirs: dict[str, list[int]]) -> int:
    found = infer(certain, values)
    ours = dict(zip(certain.facts, found.facts > 0, strict=True)) | {"disease": found.certainty[0] > 0}
    return sum(
        len(set(np.flatnonzero(holds).tolist()) ^ set(theirs.get(name, ()))) for name, holds in ours.items()
    )


def main(rows: int) -> None:
    rng = np.random.default_rng(0)
    knowledge, constructs = knowledge_bases(rng)
    variables, values = patients(rng, rows)
    outcome = implied_outcome(knowledge, "disease")
    bound = bind(knowledge, variables, outcome)
    sure = replace(knowledge, rules=tuple(replace(rule, confidence=1.0) for rule in knowledge.rules))

    # CLIPS is given the number of patients in its memory at a time that suits it best.
    batch = min((30, 100, 300, 1000), key=lambda batch: with_clips(constructs, values[:, :3000], batch)[1])
    # The two take turns, so that a slow spell of the machine falls on both.
    times = []
    for _ in range(3):
        theirs, *spent = with_clips(constructs, values, batch)
        times.append([*spent, seconds(lambda: infer(bound, values), 10)])
    whole, inside, ours = np.median(times, axis=0)
    differing = disagreements(bind(sure, variables, outcome), values, theirs)

    print_header(f"{len(knowledge.rules)} rules, {rows:,} patients", "Seconds", "Against Workup", "Target")
    print_row("Workup", f"{ours:.3f}", "", "")
    for name, spent in {
        f"CLIPS, {batch} at a time": whole,
        "CLIPS, only loading and running": inside,
    }.items():
        print_row(name, f"{spent:.1f}", marked(f"{spent / ours:.0f}x", spent / ours < TARGET), f"{TARGET}x")
    conclusions = f"Of CLIPS's {sum(map(len, theirs.values())):,} conclusions"
    print_row(conclusions, "", marked(f"{differing:,} differ", bool(differing)), "none")
    sys.exit(bool(differing))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
