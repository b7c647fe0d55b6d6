"""Which column each of a laboratory's results belongs in, by its test, its specimen and its unit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workup.arrays import Bools, Ints
from workup.study.headers import misnamed, near_misses
from workup.study.measurements import measurement_named, words
from workup.study.reshaping.unit_columns import variable_for
from workup.study.units import conversion, unit_of_variable
from workup.study.variables import Variable
from workup.tables.cells import fold, vocabulary
from workup.tables.hints import hinted
from workup.tables.names import matches, name_key
from workup.tables.table import Column, Reading

# A language model wrote the Vietnamese and Chinese words.
_SPECIMEN = re.compile(
    r"(specimen|sample|spec)( ?(type|source|name|material))?|fluid|matrix|material|lbspec|"
    r"(loai )?(benh pham|mau( benh pham| xet nghiem| thu)?)|(标本|样本|標本|檢體)(类型|种类|名称|類型)?"
)
_BLOOD = vocabulary(
    "blood, whole blood, venous blood, venous, serum, plasma, ser, plas, ser/plas, serum/plasma, serum or plasma, bld",
    "edta blood, edta, máu, máu toàn phần, máu tĩnh mạch, huyết thanh, huyết tương, 血, 血液, 全血, 血清, 血浆, 静脉血",
)
"""A test's name alone means that it was done on these."""


def with_sodium(tests: Column, results: Bools | None = None) -> Column:
    """Na was read as a gap. Among the names of tests it is one, unless it never has a result."""
    if tests.gaps is None or tests.gaps.codes is None:
        return tests
    spelt = [index for index, text in enumerate(tests.gaps.texts) if text.lower() == "na"]
    rows = np.isin(tests.gaps.codes, spelt)
    if not (rows if results is None else rows & results).any():
        return tests
    codes = np.where(rows, len(tests.texts) + tests.gaps.codes, -1 if tests.codes is None else tests.codes)
    return replace(tests, gaps=None).with_texts([*tests.texts, *tests.gaps.texts], codes)


def specimens_among(columns: dict[str, Column]) -> Column | None:
    """A column of sample numbers has such a header too."""
    found = (columns[name] for name in hinted(_SPECIMEN, columns))
    return next(
        (one for one in found if 0 < len(one.texts) <= 50 and not re.search(r"\d", "".join(one.texts))), None
    )


def rows_by_test(tests: Column) -> dict[str, Ints]:
    """Under each one's commonest spelling, in the order of the table."""
    texts, codes = tests.distinct()
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    spellings: dict[str, str] = {}
    for index in np.argsort(-counts, kind="stable").tolist():
        spellings.setdefault(name_key(texts[index]), texts[index])
    places = {own: place for place, own in enumerate(dict.fromkeys(map(name_key, texts)))}
    groups = np.array([*(places[name_key(text)] for text in texts), -1])[codes]
    order = np.argsort(groups, kind="stable")
    parts = np.split(order, np.searchsorted(groups[order], np.arange(len(places))))[1:]
    return dict(zip((spellings[own] for own in places), parts, strict=True))


def by_specimen(test: str, rows: Ints, specimens: Column | None) -> dict[str, Ints]:
    """Glucose, and Glucose (CSF). Rows that name no specimen have the test's only one, or else blood."""
    if specimens is None:
        return {test: rows}
    parts: dict[str, list[Ints]] = {}
    for specimen, own in rows_by_test(specimens.take(rows)).items():
        said = set(words(specimen)) <= set(words(test)) or test.startswith(specimen.removesuffix("液"))
        parts.setdefault(test if fold(specimen) in _BLOOD or said else f"{test} ({specimen})", []).append(
            rows[own]
        )
    if len(unsaid := rows[~specimens.filled()[rows]]):
        parts.setdefault(next(iter(parts)) if len(parts) == 1 else test, []).append(unsaid)
    return {name: np.sort(np.concatenate(own)) for name, own in parts.items()}


def by_unit(
    test: str, rows: Ints, units: Column | None, owners: Ints, model: Sequence[Variable]
) -> dict[str, Ints]:
    """NEUT (%) and NEUT (10^9/L), where no factor joins the units. A model's own names come first."""
    if units is None or units.codes is None:
        return {test: rows}
    measurement, codes = measurement_named(test), units.codes[rows]
    stated = [code for code, _ in Counter(codes[codes >= 0].tolist()).most_common()]
    known = {
        unit_of_variable(one): one.name
        for one in model
        if matches(one.name, [test, f"{test} ({one.unit})"]) and unit_of_variable(one)
    }
    kinds, names = dict(known), {}
    for code in stated:
        unit = units.texts[code]
        same = next((other for other in kinds if conversion(unit, other, measurement)), unit)
        names[code] = kinds.setdefault(same, f"{test} ({unit})")
    if len(kinds) < 2 and (not known or variable_for(test, model)):
        return {test: rows}
    parts = {name: np.isin(codes, [code for code in names if names[code] == name]) for name in names.values()}
    rest = codes < 0
    if variable := variable_for(test, model):
        # A patient whose only result is in a unit that the model cannot take is to be refused, not taken as untested.
        rest |= parts.pop(variable.name, False)
        foreign = [code for code, name in names.items() if name not in known.values()]
        rest |= np.isin(codes, foreign) & ~np.isin(owners[rows], owners[rows][rest])
        parts = {name: own & ~rest for name, own in parts.items()}
    return {name: rows[own] for name, own in ({test: rest} | parts).items() if own.any()}


def check_names(tests: dict[str, Ints], known: Bools, owners: Ints, reading: Reading) -> None:
    """One patient's misspelt test must not pass for a test not done because another's is spelt right."""
    whose = {name: owners[rows[known[rows]]] for name, rows in tests.items()}
    spare = [name for name in tests if not reading.wanted_from(name) and not matches(name, reading.ignore)]
    present = {name: found[0] for name in reading.wanted if (found := matches(name, tests))}
    for test, name in near_misses(present, spare):
        if not np.isin(whose[test], whose[present[name]]).all():
            raise misnamed(test, name, "test")
