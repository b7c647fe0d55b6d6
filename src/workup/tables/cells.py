"""What one cell says, however it was typed."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal["point", "comma"]
"""What separates a number's whole part from its decimals."""

TOO_LARGE = 1e100
"""No measurement is this large, and sums of its squares would overflow."""


def unaccented(text: str) -> str:
    """Vietnamese as it is typed on a keyboard without its marks."""
    letters = unicodedata.normalize("NFD", text.replace("đ", "d"))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


def vocabulary(*texts: str) -> frozenset[str]:
    """The keys in these comma-separated lists, with and without their accents."""
    keys = [word for text in texts for word in text.split(", ")]
    return frozenset((*keys, *map(unaccented, keys)))


# A language model wrote the Vietnamese and Chinese words.
EMPTY = frozenset({"", ".", "<na>", "nan", "nat", "null"})
"""What only programs write, for an empty cell."""
BLANKS = EMPTY | {"na", "n/a", "n.a"}
"""People write these too, and then mean more than an empty cell does."""
_ERRORS = vocabulary(
    "#n/a, #div/0!, #value!, #ref!, #name?, #num!, #null!, #spill!, #calc!, #getting_data",
    "#nv, #brak, #yok, #hiányzik, #není_k_dispozici, #nedostupný",
)
_REDCAP = {
    "ni": "no information",
    "inv": "invalid",
    "unk": "unknown",
    "nask": "not asked",
    "asku": "asked but unknown",
    "nav": "temporarily unavailable",
    "msk": "masked",
    "na": "not applicable",
    "navu": "not available",
    "np": "not present",
}
"""Its standard missing data codes. A labelled export writes "Not asked (NASK)"."""
GAPS = (
    BLANKS
    | _ERRORS
    | {f"{label} ({code})" for code, label in _REDCAP.items()}
    | vocabulary(
        "?, ??, ???, .., ..., missing, unknown, unk, nask, asku, navu, no data, no information, no result",
        "not done, not known, not recorded, not measured, not available, not tested, not performed, not asked",
        "not assessed, not examined, not documented, not reported, not stated, not collected",
        "not taken, not ordered, notdone, not_done, not-done, untested, unavailable, unrecorded, don't know",
        "không rõ, không biết, chưa rõ, không làm, chưa làm, ko làm, k làm, không đo, chưa đo, không thực hiện",
        "chưa thực hiện, không xét nghiệm, chưa xét nghiệm, không xn, chưa xn, không làm xét nghiệm, không khám",
        "không có kết quả, chưa có kết quả, chưa có kq",
        "không có thông tin, không có dữ liệu",
        "未知, 不详, 不詳, 不明, 不清楚, 未查, 缺失, 未做, 未测, 未測, 未检, 未檢, 未检测, 未檢測, 未检查, 未檢查",
        "未测量, 未化验, 未记录, 未記錄, 没做, 沒做, 没查, 无数据, 无记录, 无结果, 无资料, 拒查, 拒检",
    )
)
MISSING_CODES = frozenset(_REDCAP) | {"nd", "n/d", "n.d", "nk"}
"""Beside other words these may mean something: MSK is a kind of pain."""
GAPS_AMONG_NUMBERS = MISSING_CODES | {"-", "--", "---", "–", "—", "——", "/", "\\", "*"}
"""Among levels these may mean something: a dash is often a negative test."""

ANSWERS = {
    **dict.fromkeys(
        sorted(vocabulary("0, no, n, false, f, unchecked, không, ko, 否, 无, 無, 没有, 沒有")), 0
    ),
    **dict.fromkeys(sorted(vocabulary("1, yes, y, true, t, checked, có, 是, 有")), 1),
}
SEXES = {
    **dict.fromkeys(sorted(vocabulary("female, f, woman, women, nữ, 女, 女性")), 0),
    **dict.fromkeys(sorted(vocabulary("male, m, man, men, nam, 男, 男性")), 1),
}

# As #WERT!, #¿NOMBRE?, #Н/Д, LibreOffice's Err:502, and the ##### of a column that was too narrow.
_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/. ]{0,24}[!?]|#[^\W\d]/[^\W\d]|(err|fehler|lỗi|错误) ?: ?\d{3}|#{3,}")
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\ufeff]")
# A whole number of 16 digits or more is a record number, which a float would round into its neighbour's.
PLAIN_NUMBER = re.compile(r"[+-]?(?:\d{1,15}|\d*\.\d+|\d+\.)(?:[eE][+-]?\d+)?", re.ASCII)
# P stands for the decimal mark, and G for the mark between thousands.
_GROUPED = r"[+-]?((\d{1,15}(P\d*)?|P\d+)(e[+-]?\d+)?|[1-9]\d{0,2}([G '’]\d{3})+(P\d*)?)"
_WRITTEN = {
    mark: re.compile(_GROUPED.replace("P", point).replace("G", group), re.ASCII)
    for mark, point, group in (("point", r"\.", ","), ("comma", ",", "."))
}
_ONLY_WITH_POINT = re.compile(r"\d{1,15}\.(\d\d?|\d{4,})", re.ASCII)
"""Most measurements, which need none of the tidying."""
_TO_PLAIN = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-"), ord("–"): ord("-")}
_LIMIT = re.compile(r"(?:[<>]=?|[≤≥]) ?(.+)")
_CHOICES = re.compile(r"\d\d?(?: ?[,;|、] ?\d\d?)*", re.ASCII)
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|"
    "(nov|dec)(ember)?"
)
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?([ t].*)?|\d\d?([-/.])\d\d?\3(\d\d|\d{4})( .*)?"
    r"|\d{4}年\d\d?月.*|\d\d?:\d\d:\d\d.*"
    rf"|(\d\d?[ -]?)?({_MONTH})\.?[ -]?(\d\d?,? )?\d{{2,4}}([ :].*)?"
)


def tidy(text: str) -> str:
    """The text as it looks: one Unicode form, single spaces, nothing invisible."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def spelt_out(name: str) -> str:
    """A file's name as text that can be stored: bytes that the locale could not decode are marked."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def fold(text: str) -> str:
    """The text without what a typist varies: letter case, character width and a closing full stop."""
    folded = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return folded.rstrip(".。") or folded


def is_error(text: str) -> bool:
    """Whether it is what a spreadsheet shows for a formula that failed, in whatever language."""
    folded = fold(text)
    return folded in _ERRORS or bool(_ERROR.fullmatch(folded))


def is_gap(text: str) -> bool:
    """Whether it says "not known", in a column of any kind."""
    folded = fold(text)
    return folded in GAPS or bool(_ERROR.fullmatch(folded))


def number_text(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def cell_text(cell: object) -> str:
    """A cell of any type, as a user would write it."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else number_text(cell)
    return "" if cell is None else tidy(str(cell))


def narrow(text: str) -> str:
    """With plain digits and signs. Compatibility folding would do more, and turn 10³ into 103."""
    return text.translate(_NARROW)


def readings(text: str) -> dict[str, float]:
    """The number that the text is with a decimal point, and with a decimal comma, where it is one."""
    if _ONLY_WITH_POINT.fullmatch(text):
        return {"point": float(text)}
    text = narrow(tidy(text)).lower().removesuffix("%").rstrip()
    found = {}
    for mark, pattern in _WRITTEN.items():
        if pattern.fullmatch(text):
            number = float(text.translate(_TO_PLAIN[mark]))
            if abs(number) < TOO_LARGE:
                found[mark] = number
    return found


def read_number(text: str, mark: Mark | None = None) -> float | None:
    """None if the text is no number, or is one of two and no decimal `mark` says which."""
    found = readings(text)
    if len(set(found.values())) == 1:
        return next(iter(found.values()))
    return found.get(mark or "")


def is_two_numbers(text: str) -> bool:
    """Whether the decimal mark decides which number it is, as with 1,234."""
    return len(set(readings(text).values())) > 1


def limit_of(text: str) -> str | None:
    """The 0.01 of a result such as <0.01."""
    match = _LIMIT.fullmatch(narrow(text))
    return match[1] if match and readings(match[1]) else None


def choices_in(text: str) -> list[int]:
    """The 1 and 3 of 1,3; none if the text is no list of different small numbers."""
    text = narrow(text).strip()
    found = list(map(int, re.findall("[0-9]+", text))) if _CHOICES.fullmatch(text) else []
    return found if len(set(found)) == len(found) else []


def why_no_number(text: str) -> str:
    found = readings(limit_of(text) or text)
    if len(set(found.values())) < 2:
        return f"{quote(text)} is not a number"
    return (
        f"{quote(text)} is {number_text(found['point'])} with --decimal point "
        f"and {number_text(found['comma'])} with --decimal comma"
    )


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """What all spellings of one level or code have in common: Male and MALE, 1 and 1.0."""
    folded = fold(text)
    return number_text(float(folded)) if PLAIN_NUMBER.fullmatch(folded) else folded


def are_answers(keys: set[str]) -> bool:
    """Whether these all mean yes or no. T and F do only beside each other: F may be female, T a tumour."""
    return keys <= ANSWERS.keys() and (not keys & {"t", "f"} or keys <= {"t", "f", "true", "false"})


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text.lower()))


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    return bool(readings(limit_of(cell) or cell)) or is_date(cell)


def is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and not is_gap(cell)
