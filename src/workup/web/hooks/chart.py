"""A patient's values from prefetched resources. Whatever is in doubt is not used, and the reason is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.utils.translation import gettext as _

from workup.web.hooks import fhir
from workup.web.hooks.prefetch import Answer, Prefetch, Result
from workup.web.hooks.sources import PATIENT_KEY, Source, levels_by_gender
from workup.web.hooks.times import Span, span_of
from workup.web.hooks.ucum import scale_of
from workup.web.hooks.values import Unusable, Value, measured, value_of

_FINAL = ("final", "amended", "corrected")
_WITHOUT_RESULT = ("registered", "cancelled", "entered-in-error")
_AHEAD = timedelta(hours=14)
"""A date with no time is that of the hospital's zone, which may be this far ahead of UTC."""


@dataclass(frozen=True)
class Newer:
    """A result that may be later than any final one of the patient's."""

    is_preliminary: bool
    taken: date | None
    value: Value | None


@dataclass
class Reading:
    source: Source
    value: Value | None = None
    taken: date | None = None
    basis: str = ""
    """A reference to the resource that it came from."""
    doubt: str = ""
    """Why something that was sent is not used."""
    newer: Newer | None = None
    hole: str = ""
    """Why the record may hold a result that was not seen."""
    was_searched: bool = False
    """Null or an empty bundle is an answer. An absent key or a failure is not."""


class Chart:
    def __init__(self, call: fhir.HookCall, sources: Sequence[Source], now: datetime) -> None:
        self.now, self._id = now, call.context.patient_id
        self._sent = Prefetch(call)
        self._other_keys = self._sent.answers.keys() - {PATIENT_KEY, *(source.key for source in sources)}

    @property
    def has_died(self) -> bool:
        patient = self._sent.patient
        return bool(patient and (patient.deceased_boolean or patient.deceased_date_time))

    def read(self, source: Source) -> Reading:
        reading = Reading(source)
        try:
            if source.codes:
                self._read_results(reading)
            elif source.of_patient:
                self._read_patient(reading)
        except Unusable as reason:
            reading.doubt = str(reason)
        return reading

    def _read_patient(self, reading: Reading) -> None:
        source, patient = reading.source, self._sent.patient
        if not patient:
            if answer := self._sent.answers.get(source.key):
                reading.was_searched, reading.hole = not answer.failed, _hole([answer], found=False)
            return
        reading.was_searched, reading.basis = True, f"Patient/{self._id}"
        if source.of_patient == "gender" and patient.gender:
            level = levels_by_gender(source.variable).get(str(patient.gender).lower())
            if not level:
                raise Unusable(_("the recorded gender is neither male nor female"))
            reading.value = Value(level)
        if source.of_patient == "birthDate" and patient.birth_date:
            born = span_of(str(patient.birth_date))
            if not born:
                raise Unusable(_("the date of birth could not be read"))
            ages = {_age(end.date(), self.now.date(), source) for end in born}
            if len(ages) > 1:
                raise Unusable(_("the date of birth is incomplete"))
            reading.value = ages.pop()

    def _read_results(self, reading: Reading) -> None:
        """If the latest result cannot be used, an older one does not stand in for it."""
        source, sent = reading.source, self._sent.answers
        found = [result for code in source.codes for result in self._sent.results[code]]
        # A caller that has not read the list of services lately answers under keys of its own.
        keys = {source.key} if source.key in sent else self._other_keys
        answers = [sent[key] for key in keys | {result.key for result in found}]
        reading.was_searched = source.key in sent and not sent[source.key].failed
        reading.hole = _hole(answers, bool(found))
        if not found:
            return
        own = [result for result in found if self._is_about_patient(result.observation)]
        final = [result for result in own if result.observation.status in _FINAL]
        latest = self._latest(final)
        reading.newer = self._newer(found if final else own, latest, source)
        if not own:
            raise Unusable(_("the result is not marked as this patient's"))
        if not final:
            raise Unusable(_("no result is final"))
        if any(answer.hides_the_latest for answer in answers):
            reading.hole = ""
            raise Unusable(_("a newer result may be on a page that was not sent"))
        reading.taken = self._date_if_fresh(latest, source)
        reading.value, result = _agreed(latest, source)
        reading.basis = fhir.reference_to("Observation", result.observation.id)

    def _span(self, result: Result) -> Span | None:
        span = result.observation.taken
        return span.in_zone(self._sent.zone) if span else None

    def _no_later_than(self, result: Result) -> datetime | None:
        """An undated sample was at least taken before its result was issued."""
        span = result.observation.taken or span_of(result.observation.issued)
        return span.in_zone(self._sent.zone).last if span else None

    def _latest(self, results: Sequence[Result]) -> list[Result]:
        """All but those that are surely older than another."""
        start = max((span.first for result in results if (span := self._span(result))), default=None)
        return [one for one in results if not (start and (end := self._no_later_than(one)) and end < start)]

    def _newer(self, found: Sequence[Result], latest: Sequence[Result], source: Source) -> Newer | None:
        since = max((span.last for result in latest if (span := self._span(result))), default=None)
        passed_over = [
            result
            for result in found
            if result.observation.status not in _WITHOUT_RESULT
            and not result.observation.focus
            and not (result.observation.status in _FINAL and self._is_about_patient(result.observation))
            and not (since and (end := self._no_later_than(result)) and end <= since)
        ]
        if not passed_over:
            return None
        result = self._latest(passed_over)[0]
        span, is_own = self._span(result), self._is_about_patient(result.observation)
        try:
            value = value_of(result.part, source) if is_own else None
        except Unusable:
            value = None
        is_preliminary = is_own and result.observation.status == "preliminary"
        return Newer(is_preliminary, span.first.date() if span else None, value)

    def _date_if_fresh(self, latest: Sequence[Result], source: Source) -> date:
        spans = [span for result in latest if (span := self._span(result))]
        if len(spans) < len(latest):
            raise Unusable(_("a result has no date that can be read"))
        taken = max(span.first for span in spans)
        if taken > self.now + _AHEAD:
            raise Unusable(_("the latest result is dated in the future"))
        if taken < self.now - timedelta(source.days):
            raise Unusable(
                _("stale: the latest result, of %(date)s, is over %(days)s days old")
                % {"date": taken.date(), "days": source.days}
            )
        return taken.date()

    def _is_about_patient(self, one: fhir.Observation) -> bool:
        """With a focus it is about another, such as a fetus."""
        subject = one.subject.reference.partition("/_history/")[0]
        return f"/{subject}".endswith(f"/Patient/{self._id}") and not one.focus


def _hole(answers: Sequence[Answer], found: bool) -> str:
    if any(answer.failed for answer in answers):
        return _("the record system reported an error in the search")
    if any(answer.has_holes for answer in answers):
        return _("part of the answer was left out or could not be read")
    if any(
        one.may_hide_the_latest if found else one.has_later_pages or one.has_earlier_pages for one in answers
    ):
        return _("only one page of the results was sent")
    return ""


def _agreed(latest: Sequence[Result], source: Source) -> tuple[Value, Result]:
    """One sample may be reported in two units, or by a second method where the first gave nothing."""
    if any(one.observation.modifier_extension or one.part.modifier_extension for one in latest):
        raise Unusable(_("the latest result has an extension that changes its meaning"))
    reported = [result for result in latest if result.part.values] or latest
    values = [(value_of(result.part, source), result) for result in reported]
    best, result = min(values, key=lambda pair: pair[0].sent is not None)
    if not all(best.agrees_with(value) for value, _result in values):
        raise Unusable(_("results of the same time disagree"))
    return best, result


def _age(born: date, today: date, source: Source) -> Value:
    """In completed years where the study counted so, as one of whole numbers did."""
    variable = source.variable
    in_years = scale_of(variable.unit) == scale_of("a")
    if in_years and variable.whole:
        return Value(float(today.year - born.year - ((today.month, today.day) < (born.month, born.day))))
    return measured(float((today - born).days), "d", source)
