"""Which texts are one level. Two are merged only where their difference can mean nothing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from workup.study.scales import CHECKS, scale_of, with_misspelt_sex
from workup.tables.cells import BLANKS, key, unaccented

_ALLELES = re.compile(r"(([a-z])/?\2[ /-]?)+|cc?d?d?ee?")
"""Pairs of one letter, as in Bb or AaBb, or a rhesus type."""
_CASELESS = re.compile(r"(i{1,3}|iv|vi{0,3})[abc]?|[acgt]/?[acgt]|a|b|ab|o")
"""Roman numerals, pairs of bases and blood groups."""
_SLIP = 0.1
"""A spelling with less than this share of its level's cells is a typist's slip."""


def meanings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each text, given how many cells hold it, what it has in common with the others of its level."""
    keys = {text: key(text) for text in counts}
    distinct = set(keys.values())
    # F and f alone are alleles, however like "false" they look.
    if (scale := scale_of(distinct)) and (len(counts) == 1 or distinct not in ({"f"}, {"t"}, {"m"}, {"n"})):
        return {text: str(scale[own]) for text, own in keys.items()}
    cased = _told_by_case(counts)
    accented = defaultdict(set)
    for own in distinct:
        if (plain := _without_marks(own)) != own:
            accented[plain].add(own)
    same = {plain: forms.pop() for plain, forms in accented.items() if len(forms) == 1}
    return {text: _narrow(text) if own in cased else same.get(own, own) for text, own in keys.items()}


def _narrow(text: str) -> str:
    """Ⅱ is II, and Ａ is A, in whatever column."""
    return unicodedata.normalize("NFKC", text)


def _told_by_case(counts: Mapping[str, int]) -> set[str]:
    """The keys whose spellings may be different things, as BB, Bb and bb are."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in counts.items():
        spellings[key(text)][_narrow(text).rstrip(".")] += count
    short = [own for own in spellings if len(own) <= 3]
    caseless = all(map(_CASELESS.fullmatch, short)) and any(
        len(set(own) - {"/"}) > 1 or own in "io" for own in short
    )

    def may_differ(own: str, forms: Counter[str]) -> bool:
        common = forms.most_common(2)[1][1] >= _SLIP * forms.total()
        if caseless:
            return bool(_ALLELES.fullmatch(own)) and forms[own.capitalize()] >= _SLIP * forms.total()
        return bool(_ALLELES.fullmatch(own) or (common and len(own) <= 2 and own.isalpha()))

    return {
        own for own, forms in spellings.items() if len(forms) > 1 and own.isascii() and may_differ(own, forms)
    }


def _without_marks(own: str) -> str:
    """One syllable without its accents may be another word, but a phrase is the same phrase."""
    return unaccented(own) if " " in own or len(own) > 6 else own


def blank_level(spellings: Mapping[str, int]) -> int | None:
    """In a column of ticks, a blank means no, whether training had it as "" or as R's NA."""
    return next((index for spelling, index in spellings.items() if spelling in BLANKS), None)


def level_finder(names: Sequence[str], spellings: Mapping[str, int]) -> dict[str, int]:
    """Each level's index by its exact name and by the key of each spelling."""
    keys = [key(name) for name in names]
    finder = {}
    if (scale := scale_of(keys) or with_misspelt_sex(keys)) and len({scale[own] for own in keys}) == len(
        keys
    ):
        indices = {scale[own]: index for index, own in enumerate(keys)}
        finder = {word: indices[rank] for word, rank in scale.items() if rank in indices}
    if (blank := blank_level(spellings)) is not None:
        finder |= dict.fromkeys(CHECKS, 1 - blank)
    for forms in ([_without_marks(own) for own in keys], keys):
        times = Counter(forms)
        finder |= {form: index for index, form in enumerate(forms) if times[form] == 1}
    exact = {name: index for index, name in enumerate(names)}
    return finder | {text: index for text, index in spellings.items() if text not in keys} | exact


def level_of(text: str, finder: Mapping[str, int]) -> int | None:
    if text in finder:
        return finder[text]
    if _narrow(text) in finder and not text.isascii():
        return finder[_narrow(text)]
    own = key(text)
    # Beside the levels Bb and bb, bB is not known to be either.
    cased = {finder.get(form) for form in (own, own.upper(), own.capitalize())} - {None}
    return None if len(cased) > 1 else finder.get(own, finder.get(_without_marks(own)))
