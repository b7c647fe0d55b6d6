"""What the data leave in doubt, where it matters and no course is safe either way.

A question is a finding, so a step asks by returning one. It then goes on under the reading that changes least, and
all the other doubts come to light in the same run. Nothing is fitted or predicted while one is open.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from workup.errors import WorkupError
from workup.findings import Finding


@dataclass(frozen=True)
class Objection(Finding):
    """A finding that stops the work until it is put right, such as cells that cannot be read."""


@dataclass(frozen=True)
class Answer:
    code: str
    message: str
    settings: dict[str, Any]
    """What the answer stands for: flags, keys of the study file and keywords in Python alike."""

    @property
    def flags(self) -> str:
        """As typed in a terminal."""
        return " ".join(
            f"--{name.replace('_', '-')} {shell_quoted(str(value))}"
            for name, values in self.settings.items()
            for value in (values if isinstance(values, list) else [values])
        )


@dataclass(frozen=True)
class Question(Objection):
    """Its words name no flag and no field, so that a terminal and a page can each offer the answers in their way."""

    answers: tuple[Answer, ...] = field(hash=False)
    values: dict[str, str] = field(hash=False)
    """What was put into the wording of its `Doubt`."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"columns": list(self.columns), "answers": list(map(asdict, self.answers))}


@dataclass(frozen=True)
class Doubt:
    """A kind of question: its code, its wording, and the wording of each answer by that answer's code."""

    code: str
    wording: str
    answers: Mapping[str, str]

    def ask(
        self,
        columns: Sequence[str],
        values: Mapping[str, str],
        settings: Mapping[str, dict[str, Any]] | None = None,
    ) -> Question:
        """An answer stands for its own `settings`, or else for `answer = ["COLUMN=CODE"]` of the first column."""
        answers = tuple(
            Answer(
                code,
                wording.format_map(values),
                (settings or {}).get(code) or {"answer": [f"{columns[0]}={code}"]},
            )
            for code, wording in self.answers.items()
        )
        return Question(self.code, tuple(columns), self.wording.format_map(values), answers, dict(values))

    def settle(
        self,
        said: Sequence[str],
        columns: Sequence[str],
        values: Mapping[str, str],
        settings: Mapping[str, dict[str, Any]] | None = None,
    ) -> tuple[str | None, Finding]:
        """The last of its answers among those `said`, with a finding that tells it; or else None and the question."""
        question = self.ask(columns, values, settings)
        for code in reversed(said):
            if code in self.answers:
                message = f"{question.message} Answered: {self.answers[code].format_map(values)}"
                return code, Finding("answered", question.columns, message)
        return None, question


class Unsettled(WorkupError):
    """All the questions and other objections that are open."""

    def __init__(self, objections: Iterable[Objection]) -> None:
        self.objections = tuple(objections)
        super().__init__(self.objections)

    def __str__(self) -> str:
        return in_words(self.objections)

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(one for one in self.objections if isinstance(one, Question))

    def to_dict(self) -> dict[str, Any]:
        """As in a description of the data."""
        return {
            "questions": [question.to_dict() for question in self.questions],
            "faults": [one.message for one in self.objections if one not in self.questions],
            "objection": str(self) or None,
        }


def objections_among(findings: Iterable[Finding]) -> tuple[Objection, ...]:
    return tuple(dict.fromkeys(finding for finding in findings if isinstance(finding, Objection)))


def stop_if_unsettled(findings: Iterable[Finding]) -> None:
    if objections := objections_among(findings):
        raise Unsettled(objections)


def in_words(objections: Iterable[Objection]) -> str:
    """For a terminal, with the flag for each answer."""
    lines = []
    for objection in objections:
        lines.append(objection.message)
        if isinstance(objection, Question):
            lines += [f"  {answer.flags}: {answer.message}" for answer in objection.answers]
    return "\n".join(lines)


def shell_quoted(text: str) -> str:
    """For a command to be copied. Double quotes serve in sh, cmd and PowerShell alike."""
    return text if re.fullmatch(r"[\w./:+=-]+", text) else f'"{text}"'
