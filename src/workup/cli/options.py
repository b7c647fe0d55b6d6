"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Source = Annotated[Path, typer.Argument(help="A data file, or a study.toml.", show_default=False)]

Outcome = Annotated[str | None, option("Outcome", "The column to predict.", "COLUMN")]
Kind = Annotated[str | None, option("Outcome", "binary, ordinal, categorical or continuous.", "KIND")]
Positive = Annotated[str | None, option("Outcome", "The values that count as the event.", "LIST")]
Levels = Annotated[str | None, option("Outcome", "The grades, from lowest to highest.", "LIST")]

Patient = Annotated[
    str | None, option("Columns", "Says whose row each is, where patients have several.", "COLUMN")
]
Centre = Annotated[str | None, option("Columns", "The hospital or site. It is not a predictor.", "COLUMN")]
Ignore = Annotated[str | None, option("Columns", "Columns to leave out.", "LIST")]
Keep = Annotated[str | None, option("Columns", "Columns to use although the audit would not.", "LIST")]

Missing = Annotated[str | None, option("Reading", "Further codes that mean a missing value.", "LIST")]
Columns = Annotated[str | None, option("Reading", "Names, for a file without a header.", "LIST")]
Sheet = Annotated[str | None, option("Reading", "The sheet of a workbook.", "NAME")]
Encoding = Annotated[str | None, option("Reading", "Of a text file, if it is not UTF-8.", "NAME")]
Decimal = Annotated[
    str | None, option("Reading", "The decimal mark, where 1,234 is in doubt.", "point|comma")
]
HeaderRow = Annotated[int | None, option("Reading", "The row of column names, if it is not found.", "ROW")]

Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
