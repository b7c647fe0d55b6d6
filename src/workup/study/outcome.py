"""What kind of outcome a column is. Whatever could be guessed wrongly is asked for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workup.arrays import Floats
from workup.core.questions import Doubt, Unsettled, objections_among, stop_if_unsettled
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.columns import FEW_CODES, Levels, read_levels
from workup.study.scales import EVENTS, scale_of
from workup.study.settings import Study
from workup.study.spellings import level_finder, level_of
from workup.study.variables import KindName
from workup.tables.cells import ANSWERS, PLAIN_NUMBER, key, quote
from workup.tables.names import listed, rejoin
from workup.tables.table import Column, Table

MOST_LEVELS = 50
EVENT = Doubt(
    "which-event", "The outcome {column} holds {levels}. Which is the event, whose risk is wanted?", {}
)
"""Its answers are the levels."""
KIND = Doubt(
    "outcome-kind",
    "The outcome {column} holds the codes {levels}. What do they stand for?",
    {
        "ordinal": "Grades, in that order.",
        "categorical": "Classes with no order, such as diseases.",
        "continuous": "A quantity, such as a count.",
        "binary": "Yes or no: {first} is no, and all the others are the event.",
    },
)
THIRD_ANSWER = Doubt(
    "outcome-third-answer",
    "The outcome {column} holds yes, no and something else: {others}. Unless those cells are to be corrected, what "
    "do they mean?",
    {
        "categorical": "They are classes of their own.",
        "missing": 'They mean "not known": leave those rows out.',
    },
)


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
    if len(numbers) + len(column.texts) < 2:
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
    # Cells that are no level have been objected to, and any level will do to bring other doubts to light.
    levels = replace(levels, values=np.nan_to_num(levels.values))
    if len(levels.names) < 2:
        stop_if_unsettled(levels.findings)
        raise WorkupError(f"Every patient has the same outcome: {name} is always {quote(levels.names[0])}.")
    if len(levels.names) < len(rejoin(study.levels, levels.names)):
        message = f"Not every level given has a patient. The levels of {name} are {listed(levels.names, 50)}."
        levels = _noted(levels, column, message)
    try:
        if study.positive or study.kind == "binary" or (len(levels.names) == 2 and not study.kind):
            return _binary(column, levels, study.positive)
        return _several(column, levels, study)
    except Unsettled as unsettled:
        raise Unsettled([*objections_among(levels.findings), *unsettled.objections]) from None


def _noted(levels: Levels, column: Column, message: str) -> Levels:
    return replace(levels, findings=(*levels.findings, Finding("outcome", (column.name,), message)))


def _event(column: Column, levels: Levels) -> str:
    """The level that is yes, positive, malignant or the like."""
    # Labels come before the codes behind them: a file may code yes as 0.
    for indices in ({key(level): index for index, level in enumerate(levels.names)}, levels.spellings):
        scale = scale_of(indices)
        known = EVENTS[:1] if indices is levels.spellings else EVENTS
        if scale and scale in known and len(indices) == len(levels.names) == 2:
            return levels.names[indices[max(indices, key=scale.__getitem__)]]
    offered = {f"level-{index + 1}": level for index, level in reversed(list(enumerate(levels.names)))}
    values = {"column": quote(column.name), "levels": listed(levels.names, MOST_LEVELS)}
    values |= {code: quote(level) for code, level in offered.items()}
    doubt = replace(EVENT, answers={code: f"{{{code}}}" for code in offered})
    settings = {code: {"positive": [level]} for code, level in offered.items()}
    raise Unsettled([doubt.ask([column.name], values, settings)])


def _binary(column: Column, levels: Levels, positive: tuple[str, ...]) -> OutcomeValues:
    name, found = quote(column.name), listed(levels.names, MOST_LEVELS)
    finder = level_finder(levels.names, levels.spellings)
    positive = positive or (_event(column, levels),)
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
    keys = [key(level) for level in levels.names]
    spelt = [own if keys.count(own) == 1 else level for own, level in zip(keys, levels.names, strict=True)]
    spellings = {level: index for index, level in enumerate(spelt)} | levels.spellings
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
    kind = study.kind or ("ordinal" if study.levels or column.graded else None)
    if kind is None and coded and not column.order:
        values = {"column": name, "levels": found, "first": quote(levels.names[0])}
        settings: dict[str, dict[str, Any]] = {code: {"kind": code} for code in KIND.answers}
        settings["binary"] = {"positive": list(levels.names[1:])}
        raise Unsettled([KIND.ask([column.name], values, settings)])
    if kind is None and not coded and {ANSWERS.get(key(level)) for level in levels.names} >= {0, 1}:
        others = [level for level in levels.names if key(level) not in ANSWERS]
        settings = {
            "categorical": {"kind": "categorical"},
            "missing": {"missing": [f"{column.name}={level}" for level in others]},
        }
        raise Unsettled(
            [THIRD_ANSWER.ask([column.name], {"column": name, "others": listed(others)}, settings)]
        )
    if kind == "ordinal":
        if not (study.levels or coded or column.graded):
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
