"""Small cohorts and random knowledge bases."""

import itertools
import random

import numpy as np

from workup.rules.bind import bind
from workup.rules.parse import parse_rules
from workup.study.variables import Outcome, Variable


def variable(name, levels=(), spellings=None):
    return Variable(
        name=name,
        label=name,
        unit="",
        levels=levels,
        seen=None,
        missing=(),
        spellings=spellings or {},
        bounds=None,
    )


def outcome(kind="binary", levels=("0", "1"), name="ill"):
    return Outcome(name=name, label=name, unit="", kind=kind, levels=levels, missing=(), spellings={})


LEVELS = ("a", "b", "c")
VARIABLES = (variable("x"), variable("y"), variable("sign", ("no", "yes")), variable("kind", LEVELS))
CHOICES = ([0, 0.5, 1, 1.5, 2], [0, 0.5, 1, 1.5, 2], [0, 1], [0, 1, 2])
COMPLETE = np.array(list(itertools.product(*CHOICES)), float).T
WITH_GAPS = np.array(
    list(itertools.product([0, 1, 2, np.nan], [0, 1.5, np.nan], [0, 1, np.nan], [0, 2, np.nan]))
).T


def bound_from(text, variables=VARIABLES, of=None, **keywords):
    return bind(parse_rules(text), variables, of or outcome(), **keywords)


def random_condition(rng, facts, depth=2):
    """A nested tuple, which the tests evaluate without any of the product's code."""
    form = rng.choice(["and", "or", "not", "least", "leaf", "leaf"]) if depth else "leaf"
    if form == "not":
        return "not", random_condition(rng, facts, depth - 1)
    if form != "leaf":
        children = [random_condition(rng, facts, depth - 1) for _ in range(rng.randint(2, 4))]
        return form, {"and": len(children), "or": 1}.get(form, rng.randint(1, len(children))), children
    if facts and rng.random() < 0.5:
        return "fact", rng.choice(facts)
    return rng.choice(
        [
            (
                "number",
                rng.choice("xy"),
                rng.choice(["<", "<=", "=", "!=", ">=", ">"]),
                rng.choice([0.5, 1, 1.5]),
            ),
            ("number", rng.choice("xy"), rng.choice(["<", ">="]), 1),
            ("sign",),
            ("kind", rng.choice(LEVELS)),
        ]
    )


def text_of(node):
    match node:
        case "not", child:
            return f"not ({text_of(child)})"
        case "least", needed, children:
            return f"at least {needed} of ({', '.join(map(text_of, children))})"
        case "and" | "or" as word, _, children:
            return f" {word} ".join(f"({text_of(child)})" for child in children)
        case "kind", level:
            return f'kind = "{level}"'
    return " ".join(map(str, node[1:] or node))


def random_rules(seed, certain=False):
    """(condition, conclusion, against, per cent) in an order that can run, and the text in shuffled order."""
    rng = random.Random(seed)
    rules, facts = [], []
    for name in [*(f"f{i}" for i in range(rng.randint(0, 4))), "ill"]:
        for number in range(rng.randint(1, 4)):
            percent = 100 if certain else rng.choice([20, 45, 70, 100])
            rules.append((random_condition(rng, facts), name, number > 0 and rng.random() < 0.3, percent))
        facts.append(name)
    lines = [
        f"rule R{i}: if {text_of(condition)} then {'not ' * against}{name} ({percent}%)"
        for i, (condition, name, against, percent) in enumerate(rules)
    ]
    rng.shuffle(lines)
    return rules, "\n".join(lines)
