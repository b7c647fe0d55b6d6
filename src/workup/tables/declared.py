"""What a file of SPSS, Stata or SAS declares to mean "not known"."""

import re
from collections.abc import Collection, Iterable, Mapping

from workup.tables.cells import PLAIN_NUMBER, TOO_LARGE, fold, is_gap, number_text, unaccented

_RANGE = re.compile(rf"({PLAIN_NUMBER.pattern}) thru ({PLAIN_NUMBER.pattern})")
_UNKNOWN = re.compile(
    r"(do ?n['’o]?t|does ?n['’o]?t|did not|cannot|can['’]?t) (know|remember|recall|say)|dk|no (answer|response)|"
    r"not (sure|answered|ascertained|specified|given|obtained)|unsure|unspecified|unanswered|"
    r"(data |value |system |user )?(missing|unknown)( data| value)?|blank|skip(ped)?|"
    r"(refused|declined|prefer not) to (answer|say)|khong (tra loi|nho)|(thieu|mat) (du|so) lieu|"
    r"不知道|不记得|未回答|拒绝回答|拒答|缺失值|数据缺失"
)
_UNANSWERED = re.compile(
    r"refus(ed|al)|declined|not applicable|inapplicable|tu choi|khong ap dung|拒绝|不适用"
)
"""These can be real levels, as in "surgery: refused", unless their code is one that is kept for such things."""
_SPARE_CODE = re.compile(r"-\d+|[789]|(\d)\1+(\.9+)?|9+[5-8]")


def range_code(low: float, high: float) -> str:
    """A range of codes, written as in SPSS."""
    return f"{number_text(max(low, -TOO_LARGE))} thru {number_text(min(high, TOO_LARGE))}"


def ranges_among(codes: Iterable[str]) -> list[tuple[float, float]]:
    return [(float(match[1]), float(match[2])) for match in map(_RANGE.fullmatch, codes) if match]


def is_among(code: str, codes: Collection[str]) -> bool:
    """Whether a key is one of these codes, or lies in one of their ranges."""
    if code in codes or not PLAIN_NUMBER.fullmatch(code):
        return code in codes
    return any(low <= float(code) <= high for low, high in ranges_among(codes))


def labelled_unknown(labels: Mapping[str, str]) -> list[str]:
    """The codes whose labels mean "not known", such as "9. Don't know / refused"."""
    return [code for code, label in labels.items() if _means_unknown(code, label, labels)]


def _means_unknown(code: str, label: str, labels: Mapping[str, str]) -> bool:
    label = re.sub(rf"^{re.escape(code)}\b[ .:=)_-]*", "", fold(label))
    if label and is_gap(label):
        return True
    parts = [unaccented(part).strip() for part in re.split(r"[/,;()]| or ", label) if part.strip()]
    unknown = [is_gap(part) or bool(_UNKNOWN.fullmatch(part)) for part in parts]
    if not parts or not all(
        known or _UNANSWERED.fullmatch(part) for known, part in zip(unknown, parts, strict=True)
    ):
        return False
    follows_a_level = code.isdecimal() and str(int(code) - 1) in labels and int(code) <= len(labels)
    return any(unknown) or (bool(_SPARE_CODE.fullmatch(code)) and not follows_a_level)
