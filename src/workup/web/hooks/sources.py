"""Where in a health record each of a model's inputs is found. A doubtful match is no match."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote
from zlib import crc32

from workup.api import Model
from workup.study.measurements import bare_name, measurement_named, words
from workup.study.variables import Variable
from workup.web.entries import units_of
from workup.web.models import InputCodes, Study

LOINC = "http://loinc.org"
PATIENT_QUERY = "Patient/{{context.patientId}}"
FRESH_DAYS = 90
_PRESSURES = {f"{LOINC}|8480-6", f"{LOINC}|8462-4"}
_PRESSURE_PANELS = (f"{LOINC}|85354-9", f"{LOINC}|55284-4")
_TIMED = {"max", "peak", "thalach", "thalch", "fasting", "fbs", "fbg", "fpg", "baseline", "admission"}
"""The dictionary's codes state no timing, and a pulse at rest is not the peak on a treadmill."""
_SEX = {"sex", "gender", "gioitinh", "gioi", "性别"}
_GENDERS = {"male": {"male", "m", "man", "nam", "男"}, "female": {"female", "f", "woman", "nu", "女"}}


@dataclass(frozen=True)
class Source:
    variable: Variable
    codes: tuple[str, ...] = ()
    """Of observations, each as system|code."""
    days: int = FRESH_DAYS
    of_patient: Literal["birthDate", "gender", ""] = ""

    @property
    def query(self) -> str:
        if not self.codes:
            return PATIENT_QUERY if self.of_patient else ""
        # A search by code does not look inside a panel's components.
        codes = [*self.codes, *(_PRESSURE_PANELS if _PRESSURES & {*self.codes} else ())]
        wanted = quote(",".join(codes), safe=":/|,")
        return f"Observation?patient={{{{context.patientId}}}}&code={wanted}&_sort=-date&_count=20"

    @property
    def key(self) -> str:
        """Made from the query, so that an answer to an earlier model's query is never taken for this one's."""
        return f"results{crc32(self.query.encode()):08x}" if self.codes else "patient"


def sources_of(study_id: int, model: Model) -> list[Source]:
    chosen = {one.column: one for one in InputCodes.objects.filter(study=study_id)}
    return [
        Source(variable, tuple(own.codes), own.days)
        if (own := chosen.get(variable.name))
        else usual(variable)
        for variable in model.variables
    ]


def set_codes(study: Study, variable: Variable, codes: tuple[str, ...], days: int) -> None:
    """Only what differs from the dictionary is stored."""
    default = usual(variable)
    if codes == default.codes and (days == default.days or not codes):
        study.input_codes.filter(column=variable.name).delete()
    else:
        study.input_codes.update_or_create(column=variable.name, defaults={"codes": codes, "days": days})


def uncoded(sources: list[Source], model: Model) -> str:
    """The required inputs that cannot be read, for want of which there is never a result."""
    return ", ".join(
        s.variable.label for s in sources if s.variable.name in model.use.required and not s.query
    )


def usual(variable: Variable) -> Source:
    """The label decides: a column called glucose may be labelled as that two hours after a load."""
    if bare_name(variable.label) in _SEX and len(levels_by_gender(variable)) == len(_GENDERS):
        return Source(variable, of_patient="gender")
    measurement, said = measurement_named(variable.label), f"{variable.name} {variable.label}"
    if not measurement or not units_of(variable) or _TIMED & {*words(said)} or "空腹" in said:
        return Source(variable)
    if measurement.name == "age":
        return Source(variable, of_patient="birthDate")
    return Source(variable, tuple(f"{LOINC}|{code}" for code in _loinc().get(measurement.name, ())))


@cache
def _loinc() -> dict[str, list[str]]:
    return tomllib.loads(Path(__file__).with_name("loinc.toml").read_text(encoding="utf-8"))


def levels_by_gender(variable: Variable) -> dict[str, str]:
    """Only words count: studies disagree on which sex is 1."""
    return {
        gender: level
        for gender, names in _GENDERS.items()
        for level in variable.levels
        if bare_name(level) in names
    }
