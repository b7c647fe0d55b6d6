"""`workup predict`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workup.cli import options
from workup.cli.terminal import emit, progress_display, say
from workup.errors import WorkupError
from workup.progress import tell

if TYPE_CHECKING:
    import polars as pl

    from workup.study.patients import Patients

_REFUSALS_SHOWN = 5


def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="The model.workup that fit wrote.", show_default=False)],
    data: Annotated[Path, typer.Argument(help="A file of patients.", show_default=False)],
    out: Annotated[
        Path | None,
        typer.Option(help="A .csv, .xlsx or .parquet file to write.", metavar="FILE", show_default=False),
    ] = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Give each variable's contribution instead.")
    ] = False,
    next_test: Annotated[
        bool, typer.Option("--next-test", help="Add the test most worth doing next.")
    ] = False,
    unavailable: Annotated[
        str | None, typer.Option(help="Tests that cannot be done.", metavar="LIST")
    ] = None,
    patient: Annotated[
        str | None,
        options.option("Columns", "A column that names each patient, to copy into the answer.", "COLUMN"),
    ] = None,
    ignore: options.Ignore = None,
    missing: options.Missing = None,
    answer: options.Answer = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    json: options.Json = False,
) -> None:
    """Predict for new patients: CSV on standard output, a row for each."""
    flags = {
        name: value
        for name, value in context.params.items()
        if name not in ("model", "data", "out", "json", "reasons", "next_test", "unavailable")
    }
    if out and out.exists() and data.exists() and out.samefile(data):
        raise WorkupError(f"--out would overwrite the patients in {data}. Choose another name.")
    if reasons and (next_test or unavailable):
        raise WorkupError("--reasons and --next-test give different tables. Ask for one at a time.")
    with progress_display("Reading"):
        from workup import api
        from workup.model.model import REFIT
        from workup.model.predictions import as_frame
        from workup.tables.write import check_table_path, csv_pieces, write_table

        if out:
            check_table_path(out)
        loaded = api.load(model)
        patients = loaded.reader.read(data, **flags)
        advice = loaded.next_test_columns(patients, unavailable) if next_test or unavailable else {}
        table = loaded.reasons_for(patients) if reasons else as_frame(loaded.columns_for(patients) | advice)
        table = _labelled(table, patients)
        if out:
            tell("Writing")
            write_table(table, out)
    if json or not out:
        for piece in [table.write_json() + "\n"] if json else csv_pieces(table):
            emit(piece)
    rows = patients.values.shape[1]
    for finding in patients.findings:
        say(finding.message, aside=True)
    if loaded.needs_refitting and math.isnan(patients.values[:, ~patients.refused].sum()):
        say(f"{REFIT}.", aside=True)
    if warned := table["warning"].count() if "warning" in table.columns else len(patients.warnings):
        say(f"{warned:,} of {rows:,} rows have a warning in their prediction.", aside=True)
    if patients.refusals:
        causes = [
            f"  Row {patients.rows[row]}: {why}"
            for row, why in sorted(patients.refusals.items())[:_REFUSALS_SHOWN]
        ]
        count = f"{len(patients.refusals):,} of {rows:,} rows got no prediction:"
        raise WorkupError("\n".join([count, *causes]))


def _labelled(table: "pl.DataFrame", patients: "Patients") -> "pl.DataFrame":
    """With each line's row in the file, and its patient's name if asked, so that it can be joined back."""
    import polars as pl

    labels = [pl.Series("row", patients.rows, pl.Int64)]
    if patients.references is not None:
        labels.append(pl.Series("reference", patients.references, pl.String))
    if "patient" in table.columns:
        labels = [label.gather(table["patient"] - 1) for label in labels]
    return table.with_columns(labels)
