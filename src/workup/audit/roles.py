"""Which column is the outcome, whose row each is, and at which centre."""

import re
from itertools import combinations

import numpy as np

from workup.arrays import Floats, Ints
from workup.audit.identifiers import continues_above, names_patients, number_patients
from workup.audit.likeness import in_order_of_appearance
from workup.core.questions import shell_quoted
from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.columns import Levels
from workup.study.measurements import words
from workup.study.settings import Study
from workup.study.variables import Variable
from workup.tables.cells import quote
from workup.tables.names import counted, find, find_all
from workup.tables.table import Column, Table

_CENTRE = re.compile(
    r"(study )?(site|cent(re|er)|hospital|institution)( (id|code|name))?|benh vien|医院|(研究)?中心"
)


def with_exact_names(study: Study, table: Table) -> Study:
    """The study with each column named as the table names it, and in one role only."""

    def absent(setting: str) -> str:
        return f"{setting}: {table.source} has no column"

    roles = {
        role: find(name, table.columns, absent(f"--{role}"))
        for role in ("outcome", "patient", "centre", "compare")
        if (name := getattr(study, role)) is not None
    }
    ignore = tuple(dict.fromkeys(find_all(study.ignore, table.columns, absent("--ignore"))))
    keep = tuple(dict.fromkeys(find_all(study.keep, table.columns, absent("--keep"))))
    claims = [*roles.items(), *(("keep", name) for name in keep)]
    claims += [("ignore", name) for name in ignore if name in (roles.get("outcome"), *keep)]
    for (role, name), (other, same) in combinations(claims, 2):
        if name == same:
            raise WorkupError(f"{quote(name)} is given as both --{role} and --{other}. Choose one.")
    # What the file's format says of a column holds unless the study gives it another use.
    used = {*roles.values(), *keep}
    for role, own in (("patient", table.patient), ("centre", table.centre)):
        if own and own not in used and own not in ignore:
            roles.setdefault(role, own)
    spare = [name for name in table.bookkeeping if name not in used and name not in roles.values()]
    ignore = tuple(dict.fromkeys((*ignore, *spare)))
    variables = {
        find(name, table.columns, absent("[variables]")): said for name, said in study.variables.items()
    }
    return study.model_copy(update={**roles, "ignore": ignore, "keep": keep, "variables": variables})


def may_name_patients(column: Column, study: Study) -> bool:
    """The column that the study names, or else any with such a header that it has no other use for."""
    if study.patient:
        return column.name == study.patient
    said = study.variables.get(column.name)
    overruled = "identifier" in (*study.overrule, *(said.overrule if said else ()))
    taken = column.name in (study.centre, study.compare, *study.keep)
    return not taken and not overruled and names_patients(column)


def group_rows(table: Table, study: Study, y: Floats) -> tuple[Ints, Finding | None]:
    """Whose row each is. If some patient has several, a finding names the column that says so."""
    count = len(table.rows)
    groupings = {
        name: number_patients(column, y)
        for name, column in table.columns.items()
        if may_name_patients(column, study)
    }
    name = min(groupings, key=lambda name: groupings[name].max(), default=None)
    if name and study.centre:
        groupings[name] = _within_centres(groupings[name], table.columns[study.centre].distinct()[1])
    if name is None or (patients := int(groupings[name].max()) + 1) == count:
        return np.arange(count), None
    message = (
        f"By {quote(name)}, the {count:,} rows are of {counted(patients, 'patient')}. "
        "Each patient's rows stay together in validation."
    )
    if blank := count - int(table.columns[name].filled().sum()):
        whose = "the patient above" if continues_above(table.columns[name], y) else "another patient"
        message += f" It is blank in {counted(blank, 'row')}, each taken to be of {whose}."
    return groupings[name], Finding("identifier", (name,), message)


def _within_centres(patients: Ints, centre: Ints) -> Ints:
    """If many numbers are found at several centres, each centre has numbered its own patients."""
    own = in_order_of_appearance(patients.astype(np.int64) * (centre.max() + 2) + centre)
    return own if own.max() > 1.5 * patients.max() else patients


def centres_of(levels: Levels | None) -> tuple[tuple[str, ...], Ints | None]:
    """The centres' names, and each row's index among them. Rows with no centre make one more."""
    if levels is None:
        return (), None
    names = levels.names + ("(not given)",) * bool(np.isnan(levels.values).any())
    return names, np.nan_to_num(levels.values, nan=len(levels.names)).astype(np.intp)


def unnamed_centre(variable: Variable, study: Study) -> list[Finding]:
    """Only reported, since a site may as well be one in the body."""
    if study.centre or variable.name in study.keep or not variable.levels:
        return []
    if not any(_CENTRE.fullmatch(" ".join(words(name))) for name in (variable.name, variable.label)):
        return []
    message = (
        f"{quote(variable.name)} is used as a predictor. If it is the hospital, give --centre "
        f"{shell_quoted(variable.name)}: otherwise the model is of no use at any other, and its figures gain "
        "from knowing where each patient was."
    )
    return [Finding("centre", (variable.name,), message)]
