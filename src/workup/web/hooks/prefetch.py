"""What a caller prefetched: the resources, and how far the answer under each key can be trusted."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from workup.web.calls import Refusal
from workup.web.hooks import fhir

MOST_RESOURCES = 5000
_HARMLESS = ("warning", "information")
_NOTHING_FOUND = ("not-found", "informational")
_LEFT_OUT = (
    *("incomplete", "too-costly", "too-long", "suppressed", "forbidden", "security", "login", "expired"),
    *("transient", "timeout", "throttled", "exception", "lock-error", "no-store"),
)
"""The codes of FHIR's IssueType by which a mere warning says that results may be lacking."""
_NAMING_FIELDS = {"code", "coding", "system", "component"}
_PROOF_OF_ORDER = 5
"""So many times fall in descending order by chance once in 120."""


@dataclass
class Answer:
    """What came under one key."""

    failed: bool = False
    has_holes: bool = False
    """Something could not be read, or the record system warned that it left something out."""
    has_later_pages: bool = False
    has_earlier_pages: bool = False
    claims_order: bool = False
    """The link to itself, in which a server lists the parameters that it obeyed, has the newest first."""
    observations: list[fhir.Observation] = field(default_factory=list)

    @cached_property
    def _steps_back(self) -> int | None:
        """How often the time falls from one result to the next. None if it ever rises."""
        spans = [span for one in self.observations if (span := one.taken)]
        steps = list(pairwise(span.in_zone(UTC) for span in spans))
        if any(after.first > before.last for before, after in steps):
            return None
        return sum(after.last < before.first for before, after in steps)

    @property
    def hides_the_latest(self) -> bool:
        """Whether there are other pages, and no sign that this one has the newest results."""
        if self.has_earlier_pages:
            return True
        steps = self._steps_back if self.has_later_pages else 1
        return steps is None or not (steps or self.claims_order)

    @property
    def may_hide_the_latest(self) -> bool:
        if not self.has_later_pages or self.claims_order:
            return False
        return (self._steps_back or 0) + 1 < _PROOF_OF_ORDER


class Result(NamedTuple):
    observation: fhir.Observation
    part: fhir.Component
    """The observation itself, or the component that has the code."""
    key: str


class Prefetch:
    """Resources are known by their own codes, whichever key they came under."""

    def __init__(self, call: fhir.HookCall) -> None:
        self.patient: fhir.Patient | None = None
        self.answers: dict[str, Answer] = {}
        self.results: defaultdict[str, list[Result]] = defaultdict(list)
        """By system|code."""
        self._patient_id, self._count = call.context.patient_id, 0
        for key, resource in (call.prefetch or {}).items():
            self.answers[key] = Answer()
            # Null says that there is nothing.
            if resource is not None:
                self._take(resource, key, f"prefetch.{key}", alone=True)

    @cached_property
    def zone(self) -> tzinfo:
        """The hospital's, for a time that is written without one."""
        spans = (one.taken for answer in self.answers.values() for one in answer.observations)
        return next((span.first.tzinfo for span in spans if span and span.first.tzinfo), UTC)

    def _take(self, resource: Any, key: str, place: str, alone: bool = False) -> None:
        self._count += 1
        if self._count > MOST_RESOURCES:
            raise Refusal(413, {"prefetch": f"Send {MOST_RESOURCES} resources at most."})
        match resource:
            case {"resourceType": "Bundle"}:
                self._take_bundle(resource, key, place)
            case {"resourceType": "OperationOutcome"}:
                _note_issues(fhir.OperationOutcome.model_validate(resource).issue, self.answers[key], alone)
            case {"resourceType": "Patient"}:
                self.patient = fhir.Patient.model_validate(resource)
                if str(self.patient.id or self._patient_id) != self._patient_id:
                    raise Refusal(422, {f"{place}.id": "This is not the patient of context.patientId."})
            case {"resourceType": "Observation"}:
                self._take_observation(resource, key)
            case {"resourceType": str()}:
                pass
            case _:
                self.answers[key].has_holes = True

    def _take_bundle(self, resource: dict[str, Any], key: str, place: str) -> None:
        malformed: set[str] = set()
        bundle, answer = fhir.Bundle.model_validate(resource, context=malformed), self.answers[key]
        answer.has_holes |= "entry" in malformed
        for index, sent in enumerate(bundle.entry):
            entry = fhir.Entry.model_validate(sent if isinstance(sent, dict) else {})
            answer.failed |= entry.response.status.startswith(("4", "5"))
            self._take(entry.resource, key, f"{place}.entry.{index}.resource")
        links = {link.relation: unquote(link.url) for link in bundle.link}
        answer.has_later_pages |= "next" in links or bundle.total > len(bundle.entry)
        answer.has_earlier_pages |= "previous" in links or "prev" in links
        answer.claims_order |= bool(re.search(r"[?&]_sort(=-|:desc=)date([,&]|$)", links.get("self", "")))

    def _take_observation(self, resource: dict[str, Any], key: str) -> None:
        malformed: set[str] = set()
        observation, answer = fhir.Observation.model_validate(resource, context=malformed), self.answers[key]
        # With no code to tell what it is, it could be any input's latest result.
        is_coded = any(coding.system and coding.code for coding in observation.code.coding)
        answer.has_holes |= not is_coded or bool(malformed & _NAMING_FIELDS)
        answer.observations.append(observation)
        for part in (observation, *observation.component):
            for token in {coding.token for coding in part.code.coding}:
                self.results[token].append(Result(observation, part, key))


def _note_issues(issues: list[fhir.Issue], answer: Answer, alone: bool) -> None:
    """In a Bundle, only an error is a failure. In place of one, anything is but word that nothing was found."""
    answer.failed |= not issues or any(issue.severity not in _HARMLESS for issue in issues)
    answer.failed |= alone and any(issue.code not in _NOTHING_FOUND for issue in issues)
    answer.has_holes |= any(issue.code in _LEFT_OUT for issue in issues)
