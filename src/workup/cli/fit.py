"""`workup fit`"""

from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated

import typer

from workup.cli import options
from workup.cli.options import option
from workup.cli.terminal import emit, progress_display, say
from workup.errors import WorkupError


def fit(
    context: typer.Context,
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The folder to write to.", metavar="DIR", show_default=False)],
    outcome: options.Outcome = None,
    kind: options.Kind = None,
    positive: options.Positive = None,
    levels: options.Levels = None,
    threshold: Annotated[
        float | None, option("Outcome", "The risk that counts as a positive call; 0.5.")
    ] = None,
    patient: options.Patient = None,
    centre: options.Centre = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    missing: options.Missing = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    model: Annotated[
        str | None,
        option("Model", "auto (the default), regression, spline, lda, svm, network or trees.", "NAME"),
    ] = None,
    penalty: Annotated[
        float | None, option("Model", "The ridge penalty; 0 for none. By default, tuned.")
    ] = None,
    impute: Annotated[
        str | None, option("Model", "Fill gaps in training by their mean, or a draw.", "mean|draw")
    ] = None,
    scaling: Annotated[str | None, option("Model", "standard, minmax or none.", "NAME")] = None,
    solver: Annotated[str | None, option("Model", "newton or gradient_descent.", "NAME")] = None,
    learning_rate: Annotated[float | None, option("Model", "Of gradient descent.")] = None,
    iterations: Annotated[int | None, option("Model", "Of gradient descent.")] = None,
    start: Annotated[float | None, option("Model", "The starting weights of gradient descent.")] = None,
    validation: Annotated[
        str | None, option("Validation", "cv, bootstrap, holdout or none.", "METHOD")
    ] = None,
    resamples: Annotated[int | None, option("Validation", "How many times to refit.")] = None,
    folds: Annotated[int | None, option("Validation", "Of cross-validation.")] = None,
    seed: Annotated[int | None, option("Validation", "The same seed gives the same numbers.")] = None,
    jobs: Annotated[
        int | None, option("Validation", "Processes. By default, long work uses every core.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Fit a model, validate it and write a report."""
    flags = {name: value for name, value in context.params.items() if name not in ("source", "out", "json")}
    if out.exists() and not out.is_dir():
        raise WorkupError(f"--out names a folder, but {out} is a file.")
    with progress_display() as progress:
        from workup import api
        from workup.report.summary import summary_text

        result = api.fit(source, progress=progress, **flags)
        progress("Writing the report", 0, 0)
        report = result.save(out)
    if json:
        emit(result.to_json())
    else:
        say(summary_text(result.analysis, min(get_terminal_size().columns, 110)))
        say(f"\nReport: {report}\nModel:  {out / 'model.workup'}")
