"""Putting the audit's questions to someone at a terminal."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from workup.cli.terminal import say
from workup.core.questions import Answer, Question, Unsettled

_Result = TypeVar("_Result")


def answering(work: Callable[[dict[str, Any]], _Result], flags: dict[str, Any]) -> _Result:
    """Do the work with these flags, and again with the answers for as long as questions alone stop it."""
    while True:
        try:
            return work(flags)
        except Unsettled as unsettled:
            attended = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
            if not attended or unsettled.questions != unsettled.objections:
                raise
            from workup.study.file import with_answer

            given = []
            for question in unsettled.questions:
                if not (answer := _ask(question)):
                    raise
                flags = with_answer(flags, answer.settings)
                given.append(answer.flags)
            say(f"\nNext time, these flags give the same answers: {' '.join(given)}\n", aside=True)


def _ask(question: Question) -> Answer | None:
    """None at the end of the input. There is no default, since no answer is safe unread."""
    choices = {str(number): answer for number, answer in enumerate(question.answers, 1)}
    say(f"\n{question.message}", aside=True)
    for number, answer in choices.items():
        say(f"  {number}. {answer.message}", aside=True)
    while True:
        say(f"Type a number from 1 to {len(choices)}, or Ctrl-C to stop:", aside=True)
        if not (line := sys.stdin.readline()):
            return None
        if line.strip() in choices:
            return choices[line.strip()]
