"""Sets of words whose meanings and order are known, such as yes and no, or a dipstick's grades.

A scale gives each word's key its rank. Words of one rank are one level, and the lowest is the reference. A word
counts only where the rest of its column is of the same scale. A language model wrote the translations.
"""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import TypeAlias

from workup.tables.cells import ANSWERS, SEXES, are_answers, vocabulary

Scale: TypeAlias = Mapping[str, int]


def _scale(*ranks: str) -> dict[str, int]:
    return {word: rank for rank, words in enumerate(ranks) for word in sorted(vocabulary(words))}


def _with_signs(words: str, signs: str) -> str:
    """The signs bare and in brackets, alone and after each word, as in 阳性(+)."""
    forms = [form for sign in signs.split(", ") for form in (sign, f"({sign})")]
    both = [f"{word}{gap}{form}" for word in words.split(", ") for gap in ("", " ") for form in forms]
    return ", ".join([*forms, *both])


_NEGATIVE = (
    "negative, neg, -ve, nonreactive, non-reactive, non reactive, not detected, "
    "âm tính, âm, 阴性, 陰性, 阴, 未检出"
)
_POSITIVE = "positive, pos, +ve, reactive, detected, dương tính, dương, 阳性, 陽性, 阳, 检出"
_TRACE = "trace, tr, weak positive, weakly positive, vết, dương tính yếu, 弱阳性, 弱陽性, 微量"
_MINUS = f"{_NEGATIVE}, {_with_signs(_NEGATIVE, '-, –, —, −')}"

_WEAK = f"{_TRACE}, {_with_signs(_TRACE, '±, +-, +/-, -/+, -+')}"
_PLUS = f"{_POSITIVE}, {_with_signs(_POSITIVE, '+')}"

RESULTS = _scale(f"{_MINUS}, 0", f"{_PLUS}, 1")
GRADES = _scale(
    f"{_MINUS}, 0, nil, none, no, normal, norm, không, 无, 正常",
    _WEAK,
    *(
        f"{n}, {word}, " + _with_signs(_POSITIVE, f"{n}+, {n} +, {'+' * n}, {' '.join('+' * n)}")
        for n, word in enumerate(("small", "moderate", "large", "very large"), 1)
    ),
)
"""A bare "positive" is no grade: it may be any of them."""
_STRENGTHS = _scale(
    _MINUS, _WEAK, _PLUS, "strong positive, strongly positive, dương tính mạnh, 强阳性, 強陽性"
)
DEGREES = (
    _scale(
        "none, no, normal, không, 无",
        "mild, nhẹ, 轻, 轻度",
        "moderate, vừa, trung bình, 中, 中度",
        "severe, nặng, 重, 重度",
    ),
    _scale("low, thấp, 低", "normal, medium, bình thường, 正常, 中", "high, cao, 高"),
    _scale("0", "i, 1", "ii, 2", "iii, 3", "iv, 4", "v, 5"),
)
"""These only say which of a patient's words is the highest. They merge no levels."""
CHECKS = vocabulary("v, ✓, ✔, √, ☑, ✅, ✔\ufe0f, tick, ticked")
CROSSES = vocabulary("x, ×, ☒, ✗, ✘, ❌")
"""A cross means yes among blanks, and no beside a check."""

EVENTS = (
    ANSWERS,
    RESULTS,
    dict.fromkeys(sorted(CROSSES), 0) | dict.fromkeys(sorted(CHECKS - {"v"}), 1),
    _scale("benign, lành tính, lành, 良性", "malignant, ác tính, ác, 恶性, 惡性"),
    _scale(
        "alive, survived, survivor, survival, living, lived, sống, còn sống, sống sót, 存活, 生存",
        "dead, died, death, deceased, expired, non-survivor, nonsurvivor, chết, tử vong, 死亡",
    ),
    _scale("absent, absence", "present, presence"),
    _scale("normal, bình thường, 正常", "abnormal, bất thường, 异常, 異常"),
    _scale(
        "control, controls, chứng, nhóm chứng, 对照, 对照组", "case, cases, bệnh, nhóm bệnh, 病例, 病例组"
    ),
    _scale(
        "healthy, không bệnh, không mắc bệnh, 健康, 未患病",
        "diseased, disease, sick, có bệnh, mắc bệnh, 患病",
    ),
)
"""Scales of two ranks, of which the second is what a study predicts."""
_REFERENCES = (
    *("none", "no", "n", "normal", "absent", "never", "negative", "nil"),
    *(
        word
        for scale in EVENTS
        for word, rank in scale.items()
        if not rank and word not in ("0", "f", *CROSSES)
    ),
    *(word for word, rank in GRADES.items() if rank == 1),
)
NOTHING_WRONG = {word: place for place, word in enumerate(dict.fromkeys(_REFERENCES))}
"""The words that come first among any others, each with its place."""


def scale_of(keys: Collection[str]) -> Scale | None:
    """The scale that has all these keys. Numbers alone are of none, but for 0 and 1."""
    if are_answers(set(keys)):
        return ANSWERS
    if all(map(str.isdecimal, keys)):
        return None
    return next(
        (scale for scale in (SEXES, *EVENTS[1:], GRADES, _STRENGTHS) if all(key in scale for key in keys)),
        None,
    )


def with_misspelt_sex(keys: Collection[str]) -> Scale | None:
    """Beside "male", "fmale" can only be the other sex."""
    known, others = [key for key in keys if key in SEXES], [key for key in keys if key not in SEXES]
    if len(known) != 1 or len(others) != 1:
        return None
    sex = 1 - SEXES[known[0]]
    return (
        SEXES | {others[0]: sex} if get_close_matches(others[0], [("female", "male")[sex]], 1, 0.85) else None
    )
