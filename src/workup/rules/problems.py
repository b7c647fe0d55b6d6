"""What is wrong with a knowledge base, in a form that an editor can underline and mend."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from workup.errors import WorkupError
from workup.rules.syntax import Place

MOST_SHOWN = 20


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    place: Place
    fix: str | None = None
    """The text that most likely belongs at the place, instead of what is there."""
    severity: Literal["error", "warning", "note"] = "error"
    """Rules with an error cannot run."""

    def told(self, source: str) -> str:
        where = [source, f"line {self.place.line}, column {self.place.column}" if self.place.line else ""]
        return ": ".join(filter(None, [", ".join(filter(None, where)), self.message]))


class RulesError(WorkupError):
    def __init__(self, source: str, problems: Iterable[Problem]) -> None:
        self.source = source
        self.problems = tuple(sorted(dict.fromkeys(problems), key=lambda problem: problem.place))
        super().__init__(source, self.problems)

    def __str__(self) -> str:
        lines = [problem.told(self.source) for problem in self.problems[:MOST_SHOWN]]
        return "\n".join(lines + ["There are more."] * (len(self.problems) > MOST_SHOWN))


def fault(code: str, message: str, place: Place, fix: str | None = None) -> RulesError:
    """One problem, for whoever reads the whole file to collect."""
    return RulesError("", [Problem(code, message, place, fix)])
