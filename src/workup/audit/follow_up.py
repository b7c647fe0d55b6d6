"""Time under observation, which is part of the outcome and no predictor of it."""

import re

import numpy as np

from workup.arrays import Floats
from workup.audit.leaks import ignore_or_keep
from workup.audit.likeness import known_pairs, ranks
from workup.audit.samples import count_distinct, sample_rows
from workup.audit.state import Audit
from workup.audit.variables import overruled
from workup.core.questions import Doubt, Question
from workup.study.measurements import words
from workup.tables.cells import quote

_UNIT = "(days?|weeks?|wks?|months?|mos?|mths?|years?|yrs?|hours?|hrs?|ngay|thang|tuan)"
_SPAN = f"(time|duration|length|period|{_UNIT})"
_ENDPOINT = (
    "(fu|fup|f u|os|dfs|pfs|rfs|efs|dss|css|dmfs|ttp|ttr|tte|surv|srv|obs|event|death|relapse|cens(or)?)"
)
_FOLLOW_UP = re.compile(
    rf".*(follow ?up|followed|survival|surviv?time|censor|at risk|person ?{_SPAN}|time ?(to|until|2) ?[a-z]).*|"
    rf"(.* )?({_ENDPOINT} ?{_SPAN}|{_SPAN} ?{_ENDPOINT})( .*)?|os|dfs|pfs|rfs|efs|fu|tte|t?stop|lenfol|permth.*|"
    rf"{_ENDPOINT} [dwmy]|p ?(years?|yrs?|y|days|months)|.*last (contact|seen|visit|alive).*|(.* )?exit( .*)?|"
    r"age ?(at )?(death|event|last|end|relapse).*|.*(nachbeobachtung|uberleben|suivi|survie|seguim|supervivencia).*|"
    rf"(.* )?{_UNIT} (to|until|alive) ?.*|.*(theo doi|song them|thoi gian song|随访|生存|存活).*"
)
_BARE_SPAN = re.compile(rf"(n |num )?(time|days|months|years|weeks)( ?\d| (in )?{_UNIT})?|thoi gian|时间")
_ANY_SPAN = re.compile(rf"t|.*time\b.*|(.* )?({_SPAN}|tt\w+)\d?( .*)?|.*(thoi gian|时间|天数|月数).*")
_BEFOREHAND = re.compile(
    r".*\b(age|since|before|prior|onset|symptoms?|pack|smok\w*|school|edu\w*|gest\w*|sleep|per|tuoi|年龄)\b.*|"
    r".*(thrombo|thrombin|bleeding|clotting|refill|reaction|凝血).*"
)
_FEW = 8
_FOLLOWED_OR_KNOWN = Doubt(
    "follow-up-time",
    "{column} looks like the time for which each patient was followed. That is only known at the end, and is shorter "
    "for those with the event, so as a predictor it would flatter the model.",
    {"ignore": "It is follow-up time: leave it out.", "keep": "It is known beforehand: use it."},
)


def ask_about_follow_up(audit: Audit) -> None:
    if not audit.outcome or not audit.outcome.levels:
        return
    asked = {name for one in audit.findings if isinstance(one, Question) for name in one.columns}
    for name, predictor in audit.predictors.items():
        variable = predictor.variable
        if name in asked or "outcome-leak" in overruled(audit.study, name):
            continue
        if not is_follow_up(
            (name, variable.label, variable.unit), predictor.values, audit.y, variable.levels
        ):
            continue
        if name in audit.study.keep:
            message = f"{quote(name)} looks like follow-up time, but is used: the study says it is known beforehand."
            audit.note("follow-up-time", name, message)
        else:
            audit.findings.append(ignore_or_keep(_FOLLOWED_OR_KNOWN, name))
    for name in audit.study.ignore:
        column = audit.table.columns[name]
        if is_follow_up((name, column.label, column.unit), column.numbers, audit.y):
            message = (
                f"{quote(name)} looks like follow-up time, and is left out. If patients were followed for different "
                "times, the model gives the risk of an event being seen in this study, and not within a stated time."
            )
            audit.note("follow-up-time", name, message)


def is_follow_up(names: tuple[str, ...], times: Floats, y: Floats, levels: tuple[str, ...] = ()) -> bool:
    """The less that a header says, the more the values must show."""
    headers = [" ".join(words(name)) for name in names[:2]]
    named = any(map(_FOLLOW_UP.fullmatch, headers))
    if levels:
        # Bands of time, and not whether the patient came back.
        return named and len(levels) > 2 and all(re.search(r"\d", level) for level in levels)
    if not named and any(map(_BEFOREHAND.fullmatch, headers)):
        return False
    times, y = known_pairs(times, y, sample_rows(len(y)))
    if (
        len(times) < 20
        or count_distinct(ascending := np.sort(times)) < _FEW
        or ascending[len(times) // 100] < 0
    ):
        return False
    if named:
        return True
    # Events, or losses, begin soon after the start, but few are at it.
    if (
        ascending[len(times) // 100] > 0.2 * ascending[int(0.9 * len(times))]
        or not ascending[len(times) // 6]
    ):
        return False
    if any(map(_BARE_SPAN.fullmatch, headers)):
        return True
    timed = any(map(_ANY_SPAN.fullmatch, [*headers, names[2].casefold()]))
    return (timed and _shorter_in_one_class(times, y)) or _ends_with_the_study(times, y)


def _shorter_in_one_class(times: Floats, y: Floats) -> bool:
    """Whether a class after the first, which is without the event, has shorter times: Mann and Whitney's z."""
    order, z = ranks(times), 0.0
    for level in np.unique(y[y > 0]):
        if 0 < (count := int((y == level).sum())) < len(y):
            z = min(
                z, (order[y == level].mean() - order.mean()) / order.std() * (1 / count - 1 / len(y)) ** -0.5
            )
    return z < -3


def _ends_with_the_study(times: Floats, y: Floats) -> bool:
    """Whether many stop at one greatest value, as at a study's end, and virtually none of them has the event."""
    last = times == times.max()
    if last.sum() < max(30, 0.2 * len(times)) or last.all():
        return False
    at_the_end = np.bincount(y[last].astype(np.intp))
    return bool(at_the_end.max() > 0.995 * last.sum() and np.mean(y[~last] != at_the_end.argmax()) > 0.3)
