"""Where each of a model's variables is among the columns of new data."""

from collections.abc import Sequence
from dataclasses import dataclass

from workup.errors import WorkupError
from workup.findings import Finding
from workup.study.cell_reader import CellReader
from workup.study.columns import codes_by_column
from workup.study.headers import match_headers, misnamed, near_misses
from workup.study.notation.sources import Source, pressure_header, source_of
from workup.study.settings import FileSettings
from workup.study.variables import Variable
from workup.tables.names import find, find_all, listed, matches


@dataclass(frozen=True)
class Plan:
    """Where each of the model's variables is in one kind of input."""

    places: tuple[int | None, ...]
    readers: tuple[CellReader, ...]
    absent: tuple[str, ...]
    findings: tuple[Finding, ...]
    patient: int | None
    made: tuple[tuple[int, Source, list[int]], ...]
    """Each variable that is made from other columns: its index, how, and their places."""
    ticks: dict[int, int]
    """The place of each variable whose blank means no, but does not alone make a patient: none if all are such."""


def make_plan(
    variables: Sequence[Variable], outcome: str, headers: list[str], settings: FileSettings
) -> Plan:
    names = [variable.name for variable in variables]
    wanted, among, sources = to_match(variables, outcome, headers, settings)
    found = match_headers(wanted, among)
    if headers and not found and not sources:
        raise WorkupError(
            f"The data have none of the model's columns ({listed(names)}); theirs are {listed(headers)}. "
            "Rename them, or give their names with --columns."
        )
    lacking = [v for v in variables if v.name in wanted and v.name not in found]
    pairs = [pair[0] for pair in map(pressure_header, lacking) if pair]
    for header, name in near_misses(pairs, [one for one in among if one not in found.values()]):
        raise misnamed(header, name)
    codes = codes_by_column(settings.missing, names)
    absent = tuple(name for name in names if name not in found and name not in sources)
    message = f"Not in the data, and taken as tests not done: {listed(absent, 50)}."
    readers = tuple(CellReader(one, codes[one.name], settings.decimal) for one in variables)
    ticks = [index for index, reader in enumerate(readers) if reader.blank is not None]
    return Plan(
        tuple(headers.index(found[name]) if name in found else None for name in names),
        readers,
        absent,
        (Finding("absent-columns", absent, message),) if absent else (),
        headers.index(find(settings.patient, headers, "--patient: there is no column"))
        if settings.patient
        else None,
        tuple((names.index(n), one, list(map(headers.index, one.headers))) for n, one in sources.items()),
        {i: headers.index(found[names[i]]) for i in ticks if names[i] in found and len(ticks) < len(names)},
    )


def to_match(
    variables: Sequence[Variable], outcome: str, headers: list[str], settings: FileSettings
) -> tuple[list[str], list[str], dict[str, Source]]:
    """The variables to look for, the headers to look among, and the variables made from other headers."""
    names = [variable.name for variable in variables]
    ignored = find_all(settings.ignore, {*headers, *names}, "--ignore: there is no column")
    among = [one for one in headers if one not in ignored and (one != outcome or one in names)]
    sources = {
        variable.name: source
        for variable in variables
        if variable.name not in ignored and (source := source_of(variable, variables, among))
    }
    used = {header for source in sources.values() for header in source.headers}
    among = [one for one in among if one not in used]
    wanted = [name for name in names if name not in ignored and (name not in sources or matches(name, among))]
    return wanted, among, sources
