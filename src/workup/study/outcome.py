"""What kind of outcome a column is. Whatever could be guessed wrongly is asked for."""

from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Floats
from workup.core.questions import shell_quoted
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.columns import FEW_CODES, Levels, level_finder, level_of, read_levels
from workup.study.settings import Study
from workup.study.variables import KindName
from workup.tables.cells import ANSWERS, PLAIN_NUMBER, are_answers, key, quote
from workup.tables.names import listed, rejoin
from workup.tables.table import Column, Table

MOST_LEVELS = 50


@dataclass(frozen=True)
class OutcomeValues:
    """The outcome's kind and values, and the `positive` that would say the same again."""

    kind: KindName
    levels: Levels
    positive: tuple[str, ...] = ()


def read_outcome(column: Column, table: Table, study: Study) -> OutcomeValues:
    """`column` has no gaps, and no texts if it is one of numbers."""
    name = quote(column.name)
    if study.positive and study.kind not in (None, "binary"):
        raise WorkupError(f"--positive makes the outcome binary, but --kind is {study.kind}. Give only one.")
    if study.levels and study.kind == "continuous":
        raise WorkupError("A continuous outcome has no --levels. Give only one of --kind and --levels.")
    # A long column shows that it is continuous in its first rows.
    numbers = np.unique(column.numbers[:10_000])
    if len(numbers) <= MOST_LEVELS:
        numbers = np.unique(column.numbers)
    numbers = numbers[~np.isnan(numbers)]
    count = len(numbers) + len({key(text) for text in column.texts[: 100 * MOST_LEVELS]})
    if count < 2:
        raise WorkupError(
            f"Every patient has the same outcome: {name} is always {quote(column.cell(0))}. "
            "A model needs patients who differ in it."
        )
    measured = count > FEW_CODES or (count > 2 and bool((numbers % 1).any()))
    said = study.kind or study.levels or study.positive or column.order
    labelled = all(key(str(number)) in column.value_labels for number in numbers[:MOST_LEVELS].tolist())
    if study.kind == "continuous" or (measured and not said and not column.texts and not labelled):
        note = Finding("outcome", (column.name,), f"{name} is read as a quantity (a continuous outcome).")
        return OutcomeValues("continuous", Levels((), {}, column.numbers, () if said else (note,)))
    if count > MOST_LEVELS:
        raise WorkupError(
            f"The outcome {name} has more than {MOST_LEVELS} levels, which is the limit. Merge some, "
            "or give --kind continuous if it is a quantity."
        )
    levels = read_levels(column, table, study.levels)
    if len(levels.names) < 2:
        raise WorkupError(f"Every patient has the same outcome: {name} is always {quote(levels.names[0])}.")
    if len(levels.names) < len(rejoin(study.levels, levels.names)):
        message = f"Not every level given has a patient. The levels of {name} are {listed(levels.names, 50)}."
        levels = _noted(levels, column, message)
    if study.positive or study.kind == "binary" or (len(levels.names) == 2 and not study.kind):
        return _binary(column, levels, study.positive)
    return _several(column, levels, study)


def _noted(levels: Levels, column: Column, message: str) -> Levels:
    return replace(levels, findings=(*levels.findings, Finding("outcome", (column.name,), message)))


def _binary(column: Column, levels: Levels, positive: tuple[str, ...]) -> OutcomeValues:
    name, found = quote(column.name), listed(levels.names, MOST_LEVELS)
    finder = level_finder(levels.names, levels.spellings)
    if not positive:
        # Labels come before the codes behind them: a file may code yes as 0.
        if not any(
            len(keys) == 2 and are_answers(keys) for keys in ({*map(key, levels.names)}, {*levels.spellings})
        ):
            choices = " or ".join(f"--positive {shell_quoted(level)}" for level in levels.names[::-1][:2])
            raise WorkupError(f"The outcome {name} holds {found}. Say which is the event, as in {choices}.")
        positive = ("yes" if "yes" in finder else "1",)
    events = set()
    for value in rejoin(positive, levels.names):
        if (index := level_of(value, finder)) is None:
            raise WorkupError(f"--positive {quote(value)} is not a value of {name}, which holds {found}.")
        events.add(index)
    if len(events) == len(levels.names):
        raise WorkupError(f"--positive names every value of {name}, so no patient is without the event.")
    sides = [
        [level for i, level in enumerate(levels.names) if (i in events) == side] for side in (False, True)
    ]
    is_event: Floats = np.isin(np.arange(len(levels.names)), list(events)).astype(float)
    spellings = {key(level): i for i, level in enumerate(levels.names)} | levels.spellings
    binary = Levels(
        tuple(", ".join(side) for side in sides),
        {spelling: int(index in events) for spelling, index in spellings.items()},
        is_event[levels.values.astype(np.intp)],
        levels.findings,
    )
    message = (
        f"The event is {name} = {listed(sides[1], MOST_LEVELS)}, against {listed(sides[0], MOST_LEVELS)}."
    )
    return OutcomeValues("binary", _noted(binary, column, message), tuple(sides[1]))


def _several(column: Column, levels: Levels, study: Study) -> OutcomeValues:
    name, found = quote(column.name), listed(levels.names, MOST_LEVELS)
    coded = not column.texts or all(map(PLAIN_NUMBER.fullmatch, levels.names))
    kind = study.kind or ("ordinal" if study.levels else None)
    if kind is None and coded:
        raise WorkupError(
            f"The outcome {name} holds the codes {found}, which could be grades, diseases or a count. Give "
            "--kind ordinal, categorical or continuous; or --levels in order; or --positive to make it "
            "yes/no."
        )
    if kind is None and {ANSWERS.get(key(level)) for level in levels.names} >= {0, 1}:
        raise WorkupError(
            f"The outcome {name} holds {found}: yes, no and something else. Correct the other cells or give "
            "them to --missing; or give --positive, --levels or --kind categorical."
        )
    if kind == "ordinal":
        if not (study.levels or coded or column.order):
            raise WorkupError(
                f"The grades of {name} are {found}. Give them in order, lowest first, with --levels."
            )
        order = " < ".join(map(quote, levels.names))
        return OutcomeValues(
            "ordinal", _noted(levels, column, f"{name} is read as grades in the order {order}.")
        )
    hint = "" if kind else " If they are grades, give their order with --levels."
    return OutcomeValues(
        "categorical", _noted(levels, column, f"{name} is read as classes with no order: {found}.{hint}")
    )
