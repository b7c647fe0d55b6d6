"""A unit as a multiple of base units, whether it is a UCUM code or written for people.

This follows the grammar of the Unified Code for Units of Measure, and departs from its arithmetic where that
is unsafe for a laboratory result. An equivalent is not a mole, since the ion's charge decides. A ratio keeps
its kinds, so mmol/mol is not converted to %. Units and international units are one, as laboratories use them.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

_LONGEST = 60
_PREFIXES = {"k": 3, "d": -1, "c": -2, "m": -3, "u": -6, "mc": -6, "n": -9, "p": -12, "f": -15}
"""Powers of ten. With no mega or giga among them, letter case need not count."""
_DAY = 86_400
_METRIC = {
    **{base: (base, "1") for base in ("g", "l", "m", "s", "mol", "eq", "osm", "u", "pa", "v")},
    "iu": ("u", "1"),
    "ui": ("u", "1"),
    "kat": ("u", "6e7"),
    "mhg": ("pa", "133322"),
    "mh2o": ("pa", "9806.65"),
}
_WITHOUT_PREFIX = {
    "sec second seconds giây 秒": ("s", "1"),
    "min minute minutes phút 分钟": ("s", "60"),
    "h hr hour hours giờ 小时": ("s", "3600"),
    "d day days ngày 天": ("s", f"{_DAY}"),
    "wk week weeks tuần 周": ("s", f"{7 * _DAY}"),
    "mo month months tháng 月": ("s", f"{30.4375 * _DAY}"),
    "a y yr yrs year years năm tuổi 年 岁": ("s", f"{365.25 * _DAY}"),
    "in_i in_us in inch inches": ("m", "0.0254"),
    "ft_i ft feet": ("m", "0.3048"),
    "lb_av lb lbs": ("g", "453.59237"),
    "oz_av oz": ("g", "28.349523125"),
    "unit units": ("u", "1"),
    "cel degc °c c": ("cel", "1"),
    "degf °f f": ("degf", "1"),
    "% percent": ("", "0.01"),
    "k thousand": ("", "1000"),
    "score point points điểm 分 ratio fraction inr ph count cells copies beats breaths lần 次": ("", "1"),
}
_ATOMS = {
    **{
        prefix + atom: (base, Fraction(factor) * Fraction(10) ** power)
        for prefix, power in (_PREFIXES | {"": 0}).items()
        for atom, (base, factor) in _METRIC.items()
    },
    **{
        name: (base, Fraction(factor))
        for names, (base, factor) in _WITHOUT_PREFIX.items()
        for name in names.split()
    },
}
_REWRITINGS = (
    (r"^G/[Ll]$", "10*9/L"),
    (r"^T/[Ll]$", "10*12/L"),
    (r"^M/(?=[uμ][Ll]$)", "10*6/"),
    (r"^([muμn])M$", r"\1mol/L"),
    (r"(?i)(?<![a-z])(feu|ddu)\b", ""),
    (r"(?i)\bper\b", "/"),
    (r"[\s\[\]]", ""),
    ("[·•]", "."),
    ("−", "-"),
    # An annotation means nothing, and standing alone it is the number 1.
    (r"(?<![^./(])\{[^{}]*\}", "1"),
    (r"\{[^{}]*\}|\(\)", ""),
    # So does the body surface of a filtration rate, which UCUM itself writes as an annotation.
    (r"(?i)[/.]\(?(1[.,]73|173\.10\*-2)[._*]?(m\^?2)?\)?(-1)?$", ""),
    (r"(?i)^[x×*]?10[e^]|^[x×*]10\*", "10*"),
    (r"(?i)mm\^?3|cumm", "uL"),
    (r"(?i)cm\^?3|\bcc\b", "mL"),
    (r"(?i)g%$", "g/dL"),
    (r"(?i)^bpm$|/分$", "/min"),
    ("μ", "u"),
)
_TERM = re.compile(
    r"10[*^](?P<power>[+-]?[0-9]{1,2})|(?P<whole>[1-9][0-9]*)|(?P<atom>[^0-9^*].*?)\^?(?P<times>[+-]?[0-9])?"
)


@dataclass(frozen=True)
class Scale:
    factor: Fraction
    powers: tuple[tuple[str, int], ...]
    """Of each base unit, those that cancel included. A word that is not known is a base unit of its own."""
    is_known: bool
    standard: str
    """FEU or DDU: a D-dimer in the first is about twice that in the second."""

    @property
    def is_bare_number(self) -> bool:
        return self.factor == 1 and not self.powers

    def clashes_with(self, other: "Scale") -> bool:
        return {self.standard, other.standard} == {"feu", "ddu"}

    def ratio_to(self, other: "Scale") -> Fraction | None:
        """How many of the other unit this one is. None if that depends on what is measured."""
        if self.powers and other.powers:
            return self.factor / other.factor if self.powers == other.powers else None
        # L/L is a fraction, but a score of 45 is not 4500%.
        cancelled = not any(power for _, power in (*self.powers, *other.powers))
        return Fraction(1) if cancelled and self.factor == other.factor else None


@lru_cache(maxsize=1024)
def _scale_of(text: str) -> Scale:
    raised = re.sub("(?<=10)(?=[⁰¹²³⁴-⁹])", "^", text)
    plain = unicodedata.normalize("NFKC", raised).strip()
    standard = "".join(re.findall(r"(?<![a-z])(feu|ddu)\b", plain.lower())[:1])
    for pattern, replacement in _REWRITINGS:
        plain = re.sub(pattern, replacement, plain)
    factor, powers, is_known = Fraction(1), Counter[str](), True
    for text, sign in _terms(plain.lower()):
        term = _TERM.fullmatch(text)
        if term and term["atom"]:
            times = sign * int(term["times"] or 1)
            base, size = _ATOMS.get(term["atom"], (f"[{term['atom']}]", Fraction(1)))
            is_known &= term["atom"] in _ATOMS
            factor *= size**times
            powers[base] += times
        elif term:
            factor *= (
                Fraction(10) ** int(term["power"]) if term["power"] else Fraction(term["whole"])
            ) ** sign
        else:
            return _unknown(plain)
    if not 1e-30 < factor < 1e30:
        return _unknown(plain)
    return Scale(factor, tuple(sorted(one for one in powers.items() if one[0])), is_known, standard)


def scale_of(text: str) -> Scale:
    return _scale_of(text) if len(text) <= _LONGEST else _unknown(text)


def _unknown(text: str) -> Scale:
    return Scale(Fraction(1), ((f"[{text}]", 1),), False, "")


def _terms(text: str) -> list[tuple[str, int]]:
    """Each term, with -1 if it divides. Operators apply from left to right: mL/min/kg is mL/(min.kg)."""
    terms, groups, sign = [], [1], 1
    for token in re.findall(r"[./()]|[^./()]+", text):
        if token in "./":
            sign = -1 if token == "/" else 1
        elif token == "(":
            groups.append(groups[-1] * sign)
            sign = 1
        elif token == ")":
            groups = groups[:-1] or [1]
        else:
            terms.append((token, groups[-1] * sign))
    return terms
