"""Where in a health record each of a model's inputs is found. A doubtful match is no match."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from urllib.parse import quote
from zlib import crc32

from workup.api import Model
from workup.study.measurements import Measurement, bare_name
from workup.study.variables import Variable
from workup.web.hooks.fhir import LOINC
from workup.web.hooks.labels import loinc_codes, measurement_in, qualifiers_in, stated_unit
from workup.web.hooks.units import unit_in
from workup.web.models import InputCodes, Study

PATIENT_KEY = "patient"
PATIENT_QUERY = "Patient/{{context.patientId}}"
FRESH_DAYS = 90
_PRESSURES = {f"{LOINC}|8480-6", f"{LOINC}|8462-4", f"{LOINC}|8478-0"}
_PRESSURE_PANELS = (f"{LOINC}|85354-9", f"{LOINC}|55284-4")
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
    def measurement(self) -> Measurement | None:
        return _measurement(self.variable)

    @cached_property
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
        return f"results{crc32(self.query.encode()):08x}" if self.codes else PATIENT_KEY


def sources_of(study_id: int, model: Model) -> list[Source]:
    chosen = {one.column: one for one in InputCodes.objects.filter(study=study_id)}
    return [
        Source(_with_unit(variable), tuple(own.codes), own.days)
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
    variable = _with_unit(variable)
    if bare_name(variable.label) in _SEX and len(levels_by_gender(variable)) == len(_GENDERS):
        return Source(variable, of_patient="gender")
    measurement = _measurement(variable)
    if not measurement or not measurement_in(variable.label, variable.unit):
        return Source(variable)
    said = qualifiers_in(variable.name, variable.label, variable.unit)
    if measurement.name == "age" and not said:
        return Source(variable, of_patient="birthDate")
    return Source(variable, tuple(f"{LOINC}|{code}" for code in loinc_codes(measurement.name, said)))


def _with_unit(variable: Variable) -> Variable:
    unit = stated_unit(variable.label, variable.unit)
    return variable if unit == variable.unit else variable.model_copy(update={"unit": unit})


def _measurement(variable: Variable) -> Measurement | None:
    """What the name or the label says that it is, if its unit and the study's values bear that out."""
    named = {one for text in (variable.name, variable.label) if (one := measurement_in(text, variable.unit))}
    if len(named) != 1 or not variable.seen:
        return None
    measurement = named.pop()
    unit = unit_in(measurement, variable.unit)
    # With no unit stated, only a score or a ratio is known for what it is.
    if not unit or (not variable.unit and len(measurement.units) > 1):
        return None
    if variable.bounds and (unit in measurement.units or not variable.unit):
        return measurement
    low, high = unit.in_first(variable.seen)
    overlaps = low <= measurement.middle[1] and high >= measurement.middle[0]
    return measurement if overlaps and high <= measurement.possible[1] else None


def levels_by_gender(variable: Variable) -> dict[str, str]:
    """Only words count: studies disagree on which sex is 1."""
    return {
        gender: level
        for gender, names in _GENDERS.items()
        for level in variable.levels
        if bare_name(level) in names
    }
