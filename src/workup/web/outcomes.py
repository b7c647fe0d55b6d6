"""What a change of outcome or of event means for the thresholds and rules that were written for the old one."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from workup.rules.parse import parse_rules
from workup.rules.syntax import Rule, Text
from workup.rules.write import rules_text
from workup.tables.cells import ANSWERS, key
from workup.tables.names import counted, name_key
from workup.web.audit_log import record
from workup.web.models import Person, Study

REWORDED = "Reworded to mean the same, as the outcome was reversed"
THRESHOLDS = {"rule_out": "Rule out below", "treat": "Treat from", "threshold": "Call positive from"}


@dataclass(frozen=True)
class Target:
    """As much as is known of an outcome. It is remembered while the audit cannot read the table."""

    name: str = ""
    kind: str = ""
    levels: list[str] = field(default_factory=list)
    spellings: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, outcome: dict[str, Any]) -> "Target":
        return cls(outcome["name"], outcome["kind"], list(outcome["levels"]), outcome["spellings"])

    @property
    def is_quantity(self) -> bool:
        return self.kind == "continuous"

    def after(self, settings: dict[str, Any], description: dict[str, Any]) -> "Target":
        """The outcome once the settings are these, and the audit has said this of them."""
        if vocabulary := description.get("vocabulary"):
            return Target.of(vocabulary[1])
        name, kind = settings.get("outcome", ""), settings.get("kind", "")
        return (
            self if name_key(name) == name_key(self.name) and kind in ("", self.kind) else Target(name, kind)
        )

    def is_replaced_by(self, new: "Target") -> bool:
        """To learn more of the same outcome does not replace it."""
        if self.is_quantity != new.is_quantity or (self.name and name_key(self.name) != name_key(new.name)):
            return True
        return bool(self.levels and new.levels) and self._meaning != new._meaning

    def is_reversed_by(self, new: "Target") -> bool:
        """Whether more pairs of values change their order than keep it."""
        if "categorical" in (self.kind, new.kind):
            return False
        old, now = self._ranks, new._ranks
        pairs = combinations(old.keys() & now.keys(), 2)
        return sum((old[a] - old[b]) * (now[a] - now[b]) for a, b in pairs) < 0

    @property
    def _ranks(self) -> dict[str, int]:
        return {key(level): rank for rank, level in enumerate(self.levels)} | self.spellings

    @property
    def _meaning(self) -> tuple[str, list[object]]:
        levels = self.levels[1:] if self.kind == "binary" else self.levels
        return self.kind, [ANSWERS.get(key(level), key(level)) for level in levels]


def without_thresholds(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in THRESHOLDS}


def emptied(labels: list[str]) -> list[str]:
    """What to tell of boxes that were filled in for another outcome."""
    if not labels:
        return []
    boxes = ", ".join(f"“{label}”" for label in labels)
    return [f"Emptied, since the outcome is no longer the same: {boxes}. The history has the earlier values."]


def keep_meaning_of_rules(study: Study, old: Target, new: Target, author: Person) -> list[str]:
    """A rule that names no level argues for the event, so it is reworded if the event is reversed.

    Call it in the transaction that changes the outcome, before that is added to the history. Gives what to tell.
    """
    latest = study.knowledge.first()
    if latest is None or old == new:
        return []
    knowledge = parse_rules(latest.text)
    bare = [rule for rule in knowledge.rules if _names_no_level(rule, new)]
    before = _last_read(study, new.name)
    if not (bare and before and new.levels and before.is_replaced_by(new)):
        return []
    rules = counted(len(bare), "rule")
    if not before.is_reversed_by(new):
        return [
            f"What counts as “{new.name}” has changed for {rules}. Check under Rules that each still holds."
        ]
    reworded = tuple(
        _turned(one, before, new) if _names_no_level(one, new) else one for one in knowledge.rules
    )
    study.knowledge.create(
        number=latest.number + 1,
        text=rules_text(replace(knowledge, rules=reworded)),
        author=author,
        summary=REWORDED,
        saw_data=latest.saw_data,
    )
    record(author, "changed the rules", study, f"version {latest.number + 1}")
    return [
        f"This reverses the outcome, and would have reversed {rules}. They were reworded to argue for the same "
        "patients as before. If they were meant for the outcome as it now is, restore version "
        f"{latest.number} in the rules' history."
    ]


def _last_read(study: Study, name: str) -> Target | None:
    earlier = (Target(**one) for one in study.settings_versions.values_list("outcome", flat=True))
    return next((one for one in earlier if one.levels and name_key(one.name) == name_key(name)), None)


def _names_no_level(rule: Rule, outcome: Target) -> bool:
    return rule.level is None and name_key(rule.conclusion.text) == name_key(outcome.name)


def _turned(rule: Rule, old: Target, new: Target) -> Rule:
    if old.kind == new.kind == "binary" and old.levels[1] == new.levels[0]:
        return replace(rule, level=Text(old.levels[1]))
    return replace(rule, against=not rule.against)
