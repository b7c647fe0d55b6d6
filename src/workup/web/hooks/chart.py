"""A patient's values from prefetched resources. Whatever is in doubt is not used, and the reason is kept."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from workup.study.spellings import level_finder, level_of
from workup.study.variables import Variable
from workup.tables.cells import cell_text
from workup.web.calls import Refusal
from workup.web.entries import units_of
from workup.web.hooks import fhir
from workup.web.hooks.sources import Source, levels_by_gender

MOST_RESOURCES = 5000
_FINAL = ("final", "amended", "corrected")
_AHEAD = timedelta(hours=14)
"""A date with no time is that of the hospital's zone, which may be this far ahead of UTC."""
_UCUM = "http://unitsofmeasure.org"
_UNIT_NAMES = {
    "a": "years",
    "mo": "months",
    "wk": "weeks",
    "d": "days",
    "[in_i]": "inches",
    "[ft_i]": "feet",
    "[lb_av]": "lb",
    "mm[Hg]": "mmHg",
    "Cel": "°C",
    "[degF]": "°F",
    "1/min": "/min",
    "umol/L": "µmol/L",
    "meq/L": "mmol/L",
    "u[IU]/mL": "µIU/mL",
    "m[IU]/L": "µIU/mL",
    "10*9/L": "10^9/L",
    "10*3/uL": "10^9/L",
    "/uL": "/µL",
    "/mm3": "/µL",
}
"""UCUM codes that the dictionary spells otherwise. Case counts: G/L is not g/L."""

Part = TypeVar("Part", bound=BaseModel)


@dataclass(frozen=True)
class Reading:
    source: Source
    text: str = ""
    unit: str = ""
    taken: datetime | None = None
    basis: str = ""
    """A reference to the resource that it came from."""
    doubt: str = ""
    """Why something that was sent is not used."""


class _Doubt(Exception):
    pass


class Chart:
    def __init__(self, call: fhir.HookCall, now: datetime) -> None:
        self.now, self._id = now, call.context.patient_id
        self.patient: fhir.Patient | None = None
        self.failed: set[str] = set()
        self._results: defaultdict[str, list[tuple[fhir.Observation, fhir.Component]]] = defaultdict(list)
        """By system|code: each observation, and the part of it that has that code."""
        self._sent, self._count = call.prefetch or {}, 0
        # Resources are known by their own codes, whichever key they came under.
        for key, resource in self._sent.items():
            place = f"prefetch.{key}"
            if resource and resource.get("resourceType") == "Bundle":
                for index, entry in enumerate(_parsed(fhir.Bundle, resource, place).entry):
                    self._take(entry.resource, key, f"{place}.entry.{index}.resource")
            elif resource:
                self._take(resource, key, place)

    def _take(self, resource: dict[str, Any], key: str, place: str) -> None:
        self._count += 1
        if self._count > MOST_RESOURCES:
            raise Refusal(413, {"prefetch": f"Send {MOST_RESOURCES} resources at most."})
        match resource.get("resourceType"):
            case "OperationOutcome":
                self.failed.add(key)
            case "Patient":
                self.patient = _parsed(fhir.Patient, resource, place)
                if self.patient.id != self._id:
                    raise Refusal(422, {f"{place}.id": "This is not the patient of context.patientId."})
            case "Observation":
                observation = _parsed(fhir.Observation, resource, place)
                for part in (observation, *observation.component):
                    for coding in part.code.coding:
                        self._results[f"{coding.system}|{coding.code}"].append((observation, part))

    def was_searched(self, source: Source) -> bool:
        """Null or an empty bundle is an answer. An absent key or a failure is not."""
        sent = source.key in self._sent and source.key not in self.failed
        return sent or bool(source.of_patient and self.patient)

    def read(self, source: Source) -> Reading:
        try:
            if source.of_patient and self.patient:
                return self._of_patient(source, self.patient)
            return self._latest(source)
        except _Doubt as doubt:
            return Reading(source, doubt=str(doubt))

    def _of_patient(self, source: Source, patient: fhir.Patient) -> Reading:
        variable, basis = source.variable, f"Patient/{self._id}"
        if source.of_patient == "gender" and patient.gender:
            if level := levels_by_gender(variable).get(patient.gender):
                return Reading(source, level, basis=basis)
            raise _Doubt("the recorded gender is neither male nor female")
        if source.of_patient == "birthDate" and patient.birth_date:
            ages = {_age(born, self.now.date(), variable) for born in fhir.days_of(patient.birth_date)}
            if len(ages) > 1:
                raise _Doubt("the date of birth is incomplete")
            return Reading(source, *ages.pop(), basis=basis)
        return Reading(source)

    def _latest(self, source: Source) -> Reading:
        """If the latest result cannot be used, an older one does not stand in for it."""
        found = [result for code in source.codes for result in self._results[code]]
        if not found:
            return Reading(source)
        if not (found := [(one, part) for one, part in found if self._is_about_patient(one)]):
            raise _Doubt("the result is not marked as this patient's")
        if not (found := [(one, part) for one, part in found if one.status in _FINAL]):
            raise _Doubt("no result is final")
        if not all(times := [one.taken for one, _ in found]):
            raise _Doubt("a result has no date")
        taken = max(filter(None, times))
        if taken > self.now + _AHEAD:
            raise _Doubt("the latest result is dated in the future")
        if taken < self.now - timedelta(source.days):
            raise _Doubt(f"stale: the latest result, of {taken.date()}, is over {source.days} days old")
        found = [(one, part) for one, part in found if one.taken == taken]
        if any(one.modifier_extension or part.modifier_extension for one, part in found):
            raise _Doubt("the latest result has an extension that changes its meaning")
        if len(values := {_value(part, source.variable) for _, part in found}) > 1:
            raise _Doubt("results of the same time disagree")
        name = found[0][0].id
        return Reading(
            source, *values.pop(), taken, f"Observation/{name}" * bool(re.fullmatch(fhir.ID, name))
        )

    def _is_about_patient(self, one: fhir.Observation) -> bool:
        """With a focus it is about another, such as a fetus."""
        subject = one.subject.reference.partition("/_history/")[0]
        return f"/{subject}".endswith(f"/Patient/{self._id}") and not one.focus


def _parsed(kind: type[Part], resource: dict[str, Any], place: str) -> Part:
    try:
        return kind.model_validate(resource)
    except ValidationError as error:
        faults = {".".join(map(str, (place, *one["loc"]))): one["msg"] for one in error.errors()}
        raise Refusal(422, faults) from None


def _age(born: date, today: date, variable: Variable) -> tuple[str, str]:
    """In completed years where the study counted so, as one of whole numbers did."""
    in_years = units_of(variable)[variable.unit].name == "years"
    if in_years and variable.seen and all(end % 1 == 0 for end in variable.seen):
        return str(today.year - born.year - ((today.month, today.day) < (born.month, born.day))), ""
    return str((today - born).days), _unit("d", variable)


def _value(part: fhir.Component, variable: Variable) -> tuple[str, str]:
    if variable.levels:
        return _level(part, variable), ""
    quantity = part.value_quantity
    if quantity is None or quantity.value is None:
        if part.value_integer is None:
            raise _Doubt("the latest result has no number")
        return str(part.value_integer), _unit("", variable)
    if quantity.comparator:
        raise _Doubt("the latest result is only a bound")
    if (quantity.code or quantity.unit) and not (quantity.code and quantity.system == _UCUM):
        raise _Doubt("the unit is not coded in UCUM")
    return cell_text(quantity.value), _unit(quantity.code, variable)


def _unit(code: str, variable: Variable) -> str:
    """The unit as the form would name it. Text in braces is only a remark, and l is L."""
    plain = re.sub(r"(/[dmu]?)l$", r"\1L", re.sub(r"\{[^{}]*\}", "", code))
    name = _UNIT_NAMES.get(plain, plain)
    # A bare number will do only for a count or a score: what has bounds is a measurement, in some unit.
    if plain in ("", "1") and not variable.unit and not variable.bounds:
        return ""
    if variable.unit and variable.unit in (plain, name):
        return variable.unit
    for offered, unit in units_of(variable).items():
        if unit.name == name:
            return offered
    raise _Doubt(f"unknown unit: the latest result is in “{code[:40]}”" if code else "the unit is not coded")


def _level(part: fhir.Component, variable: Variable) -> str:
    """By words alone: another system's code 1 need not be the study's."""
    concept, finder = part.value_codeable_concept or fhir.Concept(), level_finder(variable.levels, {})
    texts = [part.value_string, part.value_boolean, part.value_integer, concept.text]
    texts += [coding.display for coding in concept.coding]
    found = {index for text in texts if (index := level_of(cell_text(text), finder)) is not None}
    if len(found) != 1:
        raise _Doubt("the latest result is not one of the model's answers")
    return variable.levels[found.pop()]
