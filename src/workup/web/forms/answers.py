"""The audit's questions about a study's table, as a form."""

from typing import Any
from zlib import crc32

from django import forms
from django.core import signing
from django.http import QueryDict

from workup.study.file import with_answer
from workup.study.settings import as_list
from workup.web.merging import Clash
from workup.web.models import Study

_SALT = "questions"


class _Ticks(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        """Someone else may have withdrawn the same answer."""
        return True


class AnswersForm(forms.Form):
    """The open questions, and the answers that no other box shows.

    The page carries its questions, signed, so that an answer to one that has since been closed is understood.
    """

    def __init__(self, data: QueryDict | None, study: Study) -> None:
        super().__init__(data)
        self._settings = study.settings
        # By what it says, so that a page from before another's change answers no other question.
        self._questions = {
            f"q{crc32(question['message'].encode()):08x}": question
            for question in study.description.get("questions", [])
        }
        self.clashes: list[Clash] = []
        for name, question in _asked_in(data).items():
            chosen = self._chosen(name, question)
            if name not in self._questions and chosen and not self._holds(chosen):
                self._questions[name] = question
                theirs = next((one["message"] for one in question["answers"] if self._holds(one)), None)
                self.clashes.append(
                    Clash(question["message"], chosen["message"], theirs or "No longer asked")
                )
        for name, question in self._questions.items():
            self.fields[name] = forms.ChoiceField(
                label=question["message"],
                choices=[(answer["code"], answer["message"]) for answer in question["answers"]],
                required=False,
                widget=forms.RadioSelect,
            )
        if given := study.settings.get("answer"):
            self.fields["withdrawn"] = _Ticks(
                label="Answered earlier",
                help_text="Tick an answer to withdraw it. Its question is asked again when you save.",
                choices=[(answer, _in_words(answer, study)) for answer in given],
                required=False,
                widget=forms.CheckboxSelectMultiple,
            )

    @property
    def asked(self) -> str:
        return signing.dumps(self._questions, salt=_SALT, compress=True)

    @property
    def questions(self) -> list[forms.BoundField]:
        return [self[name] for name in self._questions]

    def applied_to(self, settings: dict[str, Any]) -> dict[str, Any]:
        settings = _without(settings, {"answer": self.cleaned_data.get("withdrawn", [])})
        for name, question in self._questions.items():
            if chosen := self._chosen(name, question):
                for other in filter(self._holds, question["answers"]):
                    settings = _without(settings, other["settings"])
                settings = with_answer(settings, chosen["settings"])
        return settings

    def _chosen(self, name: str, question: dict[str, Any]) -> dict[str, Any] | None:
        return next((one for one in question["answers"] if one["code"] == self.data.get(name)), None)

    def _holds(self, answer: dict[str, Any]) -> bool:
        said = answer["settings"].items()
        return all({*as_list(value)} <= {*as_list(self._settings.get(name))} for name, value in said)


def _asked_in(data: QueryDict | None) -> dict[str, Any]:
    try:
        return signing.loads(str(data.get("asked", "")), salt=_SALT) if data else {}
    except signing.BadSignature:
        return {}


def _without(settings: dict[str, Any], answer: dict[str, Any]) -> dict[str, Any]:
    left = dict(settings)
    for name, value in answer.items():
        if isinstance(left.get(name), list):
            left[name] = [one for one in left[name] if str(one) not in as_list(value)]
        elif left.get(name) == value:
            del left[name]
    return left


def _in_words(answer: str, study: Study) -> str:
    """As the audit tells it, if it tells of just one answer about that column."""
    column, _, code = answer.rpartition("=")
    told = [
        finding["message"]
        for finding in study.description.get("findings", [])
        if finding["code"] == "answered" and finding["columns"][:1] == [column]
    ]
    alone = sum(one.rpartition("=")[0] == column for one in study.settings["answer"]) == 1
    return told[0] if alone and len(told) == 1 else f"{column}: {code}"
