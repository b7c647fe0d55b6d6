"""Whether an upload is a table at all."""

import re
from pathlib import Path
from typing import Any

from workup.core.questions import Unsettled
from workup.errors import WorkupError
from workup.study.file import load_study, with_answer
from workup.study.reshaping.reshape import read_reshaped
from workup.tables.table import Table

OF_THE_FILE = ("sheet", "encoding", "decimal", "header_row", "columns")
"""The settings that say how one file was written, and need not suit the next."""
_MOST_QUESTIONS = 3
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19]")


def _has_two_columns(table: Table) -> bool:
    """Prose with a comma here and there is read as columns, of which all but the first are nearly empty."""
    enough = max(1, min(10, len(table.rows) / 2))
    return sum(bool(column.filled().sum() >= enough) for column in table.columns.values()) >= 2


def read(path: Path, settings: dict[str, Any]) -> Table:
    flags = {name: settings.get(name) for name in (*OF_THE_FILE, "answer")}
    return read_reshaped(path, load_study(path, **flags)[0].reading)


def check_is_table(path: Path, settings: dict[str, Any], questions: int = _MOST_QUESTIONS) -> None:
    """A file that raises a question is a table if some answer makes it one."""
    refusal = WorkupError(
        f"{path.name} is not a table. It needs a row for each patient, and a column for each test and for the "
        "diagnosis."
    )
    try:
        table = read(path, settings)
    except Unsettled as unsettled:
        if not unsettled.questions:
            raise
        for answer in unsettled.questions[0].answers if questions else ():
            try:
                return check_is_table(path, with_answer(settings, answer.settings), questions - 1)
            except WorkupError:
                continue
        raise refusal from None
    except WorkupError as error:
        # Repeated names of columns are mended in the form.
        if "names with --columns" in str(error) and not _NOT_TEXT.search(str(error)):
            return None
        raise
    if not _has_two_columns(table) or _NOT_TEXT.search("".join(table.columns)):
        raise refusal
    return None
