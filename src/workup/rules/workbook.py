"""Importing a knowledge base that was kept as a sheet of facts and a sheet of rules."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from workup.errors import WorkupError
from workup.rules.grammar import quoted, tokens, written
from workup.rules.parse import MOST_RULES, parse_rules
from workup.rules.problems import MOST_SHOWN, RulesError
from workup.rules.syntax import KnowledgeBase
from workup.rules.write import rules_text
from workup.tables.cells import quote, read_number
from workup.tables.names import listed, name_key
from workup.tables.read import read_table
from workup.tables.table import Reading

_HEADINGS = {
    "code": "code|name|id|fact|rule|fact code|rule code|mã|mã sự kiện|mã luật|编号|代码|名称",
    "type": "type|fact type|group|loại|loại sự kiện|类型",
    "description": "description|meaning|label|comment|note|notes|mô tả|描述|说明",
    "condition": "condition|conditions|if|definition|premise|premises|điều kiện|giả thiết|条件",
    "conclusion": "conclusion|then|kết luận|结论",
    "confidence": "confidence|certainty|cf|certainty factor|độ tin cậy|置信度|可信度",
}
_ROLES = {name_key(word): role for role, words in _HEADINGS.items() for word in words.split("|")}
_JOINERS = ",;&∧，；、"


@dataclass(frozen=True)
class _Row:
    place: str
    cells: dict[str, str]
    comments: str
    """What further columns say."""

    def __getitem__(self, role: str) -> str:
        return self.cells.get(role, "")


def read_knowledge(path: Path, facts_sheet: str = "facts", rules_sheet: str = "rules") -> KnowledgeBase:
    facts = _rows(path, "facts", facts_sheet, ("code",), ("type", "description", "condition"))
    rules = _rows(
        path, "rules", rules_sheet, ("condition", "conclusion"), ("code", "confidence", "description")
    )
    codes = {name_key(row["code"]): written(row["code"]) for row in facts}
    scale = _confidence_scale(rules)
    drafts: list[tuple[_Row, Callable[[], str]]] = [(row, partial(_fact, row, codes)) for row in facts]
    drafts += [(row, partial(_rule, row, codes, scale, f"R{n}")) for n, row in enumerate(rules, 1)]
    found, faults, seen = [], [], dict[tuple[bool, str], str]()
    for row, draft in drafts:
        try:
            found.append(one := parse_rules(row.comments + draft()))
        except WorkupError as error:
            faults.append(
                f"{row.place}: {error.problems[0].message if isinstance(error, RulesError) else error}"
            )
            continue
        name = (one.facts or one.rules)[0].name.text
        if (first := seen.setdefault((bool(one.facts), name_key(name)), row.place)) != row.place:
            faults.append(f"{row.place}: {quote(name)} is already the code in {first}. Rename one of them.")
    if faults:
        raise WorkupError("\n".join(faults[:MOST_SHOWN]))
    knowledge = KnowledgeBase(
        tuple(replace(fact, comment=one.heading) for one in found for fact in one.facts),
        tuple(replace(rule, comment=one.heading) for one in found for rule in one.rules),
        heading=f"Imported from {path.name}.",
    )
    return parse_rules(rules_text(knowledge), path.name)


def _rows(
    path: Path, kind: str, sheet: str, needed: tuple[str, ...], optional: tuple[str, ...]
) -> list[_Row]:
    if path.suffix.lower() not in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        raise WorkupError(
            f"{path.name} is not a workbook. Give one with a sheet of facts and a sheet of rules."
        )
    try:
        table = read_table(path, Reading(sheet=sheet))
    except WorkupError as error:
        raise WorkupError(str(error).replace("--sheet", f"--{kind}-sheet")) from None
    where, roles = f"{path.name}, sheet {quote(sheet)}", dict[str, str]()
    others = []
    for heading, column in table.columns.items():
        role = _ROLES.get(name_key(re.sub(r"\(.*\)|%", "", heading)), "")
        if role in roles and role != "description":
            raise WorkupError(f"{where}: {listed([roles[role], heading])} mean the same. Keep only one.")
        if role in (*needed, *optional) and role not in roles:
            roles[role] = heading
        elif column.filled().any():
            others.append(column)
    # To miss the confidences under another heading would make them all 100%.
    if others and "confidence" in optional and "confidence" not in roles:
        raise WorkupError(
            f"{where}: the column {quote(others[0].name)} is not understood, and none is 'confidence'. "
            "Rename the one that holds the confidences, or add one that says 100."
        )
    if absent := [role for role in needed if role not in roles]:
        raise WorkupError(f"{where} has no column {quote(absent[0])}. Add it.")
    if len(table.rows) > MOST_RULES:
        raise WorkupError(f"{where} has more than {MOST_RULES:,} {kind}, which is the limit.")
    return [
        _Row(
            f"{where}, row {row}",
            {role: table.columns[name].cell(index) for role, name in roles.items()},
            "".join(f"# {other.name}: {text}\n" for other in others if (text := other.cell(index))),
        )
        for index, row in enumerate(table.rows)
    ]


def _confidence_scale(rules: list[_Row]) -> int:
    """A cell that shows 70% holds 0.7, while one under the heading "%" holds 70."""
    numbers = [(row, number) for row in rules if (number := read_number(row["confidence"])) and number > 0]
    small = [row for row, number in numbers if number <= 1]
    if small and len(small) < len(numbers):
        raise WorkupError(
            f"{small[0].place}: the confidence {small[0]['confidence']} looks like a fraction, but others "
            "are in per cent. Write them all the same way."
        )
    return 100 if small else 1


def _fact(row: _Row, codes: dict[str, str]) -> str:
    if not row["code"]:
        raise WorkupError("This fact has no code. Give it one.")
    condition = f": {_condition(row['condition'], codes)}" if row["condition"] else ""
    return f"fact {written(row['code'])} {quoted(row['type'], '[]')} {quoted(row['description'])}{condition}"


def _rule(row: _Row, codes: dict[str, str], scale: int, default_code: str) -> str:
    for role in ("condition", "conclusion"):
        if not row[role]:
            raise WorkupError(f"This rule has no {role}. Give it one.")
    if (number := read_number(row["confidence"]) if row["confidence"] else 100 / scale) is None:
        raise WorkupError(f"The confidence {quote(row['confidence'])} is not a number. Write it as 70%.")
    if "#" in row["conclusion"] and any(token.type == "COMMENT" for token in tokens(row["conclusion"])):
        raise WorkupError("Move the comment after # to a column of descriptions.")
    conclusion = codes.get(name_key(row["conclusion"]), row["conclusion"])
    return (
        f"# {row['description']}\nrule {written(row['code'] or default_code)}: "
        f"if {_condition(row['condition'], codes)} then {conclusion} ({number * scale:.10g}%)"
    )


def _condition(cell: str, codes: dict[str, str]) -> str:
    """A list of codes or of conditions means all of them."""
    pieces = re.split(f"[{_JOINERS}^]", cell)
    if not all(name_key(piece) in codes for piece in pieces):
        pieces = list(_pieces(cell))
    return " and ".join(f"({codes.get(name_key(piece), piece)})" for piece in pieces)


def _pieces(cell: str) -> Iterator[str]:
    """Cut at the joiners that are outside brackets, quotation marks and numbers."""
    depth = start = 0
    for token in tokens(cell.replace("∧", "&")):
        depth += (token.type == "OPEN") - (token.type == "CLOSE")
        if not depth and token in tuple(_JOINERS):
            if piece := cell[start : token.start_pos].strip():
                yield piece
            start = token.end_pos or 0
    if piece := cell[start:].strip():
        yield piece
