"""One cell that holds a number with a unit or a laboratory's flag, such as 5.4 mmol/L, 28.7↑ or 38+2."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from workup.study.units import conversion, is_unit, time_factor, time_named
from workup.tables.cells import narrow, number_text, readings

_SIGNS = r"[↑↓▲▼⬆⬇⇑⇓*!\ufe0f]+|偏?[高低]|升高|降低"
_WORDS = r"HH?|LL?|(?i:high|low|hi|lo|crit|critical|abn|abnormal|cao|thấp|thap|tăng|tang|giảm|giam)"
_BRACKETED = rf"[(\[](?:{_SIGNS}|{_WORDS}|[hl])[)\]]"
_FLAG = rf"{_SIGNS}|{_BRACKETED}|(?<![^\W\d])(?<!/)(?:{_WORDS})|(?<= )[AN]"
_AMOUNT = re.compile(
    rf"(?P<before>(?:{_SIGNS}|{_BRACKETED}) ?|[HL] )?(?P<limit>[<>]=?|[≤≥])? ?"
    r"(?P<number>[+-]?(?:\d{1,3}(?: \d{3})+|\d[\d.,']*|[.,]\d+)(?:[eE][+-]?\d+)?)"
    rf" ?(?P<between>(?:{_SIGNS}|{_BRACKETED}) ?|(?:HH?|LL?) )?"
    r"(?P<unit>(?:[^\d\s.,:+~-]|(?<= )10[\^*])[^,;]{0,24}?)??"
    rf"(?P<after>(?: ?(?:{_FLAG}))*)"
)
_WEEKS = "w|wks?|weeks?|周|週|tuần"
_GESTATION = re.compile(
    rf"(\d\d?) ?(?:{_WEEKS})? ?(?:\+ ?([0-6])(?:/7)?| ([0-6])/7) ?(?:d|days?|天|ngày|{_WEEKS})?",
    re.IGNORECASE,
)
_TWO_TIMES = re.compile(r"(\d{1,3}) ?([^\W\d]+?)(?:,| and|零)? ?(\d\d?) ?([^\W\d]+)")
_CELSIUS = re.compile(r"℃|(?<=[\d ])(độ |do |o|º)C\b")
_POWER = re.compile(r"^[x×*]? ?10[\^*eE]?(\d\d?) ?/ ?")
_OR_MORE = re.compile(r"(\d{2,}) ?\+")
_METRES = re.compile(r"([012])m(\d\d?)")
_FEET = re.compile(r"([3-7]) ?(?:'|’|ft) ?(\d\d?) ?(?:\"|”|''|in)?")


@dataclass(frozen=True)
class Amount:
    number: str
    """As it was written, since its decimal mark may be the column's to settle."""
    unit: str = ""
    limit: str = ""
    flag: str = ""
    gestation: bool = False
    """Whether it was written as weeks+days."""

    def among(self, unit: str) -> "Amount":
        """As it reads in a column of this unit: L is low, but litres among volumes."""
        if self.flag in ("L", "H") and not self.unit and unit and conversion(self.flag, unit, None):
            return Amount(self.number, self.flag, self.limit)
        return self


def exact(number: float) -> str:
    """The exponent keeps 1.234 from being taken for a thousand."""
    text = number_text(number)
    return text if "e" in text else f"{text}e0"


@lru_cache(maxsize=4096)
def amount_of(text: str) -> Amount | None:
    """Whatever follows the number is given as its unit, be it one or not."""
    text = _CELSIUS.sub("°C", narrow(text)).replace("℉", "°F")
    if match := _GESTATION.fullmatch(unicodedata.normalize("NFKC", text)):
        return Amount(exact(int(match[1]) + int(match[2] or match[3]) / 7), "weeks", gestation=True)
    match = _TWO_TIMES.fullmatch(text)
    if match and (large := time_named(match[2])) and (small := time_named(match[4])):
        part = int(match[3]) * time_factor(small, large)
        return Amount(exact(int(match[1]) + part), large) if part <= 1 else None
    if match := _OR_MORE.fullmatch(text):
        return Amount(match[1], limit="≥")
    if match := _METRES.fullmatch(text):
        return Amount(exact(float(f"{match[1]}.{match[2]}") * 100), "cm")
    if (match := _FEET.fullmatch(text)) and int(match[2]) < 12:
        return Amount(exact(12 * int(match[1]) + int(match[2])), "inches")
    if not (match := _AMOUNT.fullmatch(text)) or not readings(match["number"]):
        return None
    unit = (match["unit"] or "").strip()
    if unit[:1] in ("(", "[") and is_unit(unit[1:-1]):
        unit = unit[1:-1]
    unit = _POWER.sub(r"10^\1/", unicodedata.normalize("NFKC", unit)) if "10" in unit else unit
    flag = "".join(filter(None, match.group("before", "between", "after"))).strip()
    return Amount(match["number"], unit, match["limit"] or "", flag)
