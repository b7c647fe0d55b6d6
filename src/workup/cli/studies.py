"""The commands that carry out a study and write a folder: `fit`, `panel`, `validate` and `update`."""

from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated, Any

import typer

from workup.cli import options
from workup.cli.asking import answering
from workup.cli.folder import tell_what_was_kept, try_folder
from workup.cli.options import option
from workup.cli.terminal import emit, progress_display, say

NewPatients = Annotated[Path, typer.Argument(help="New patients, with their outcomes.", show_default=False)]


def fit(
    context: typer.Context,
    source: options.Source,
    out: options.Out,
    outcome: options.Outcome = None,
    kind: options.Kind = None,
    positive: options.Positive = None,
    levels: options.Levels = None,
    threshold: options.Threshold = None,
    prevalence: options.Prevalence = None,
    patient: options.Patient = None,
    centre: options.Centre = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    compare: options.Compare = None,
    by: options.By = None,
    missing: options.Missing = None,
    answer: options.Answer = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    model: options.Learner = None,
    rules: options.Rules = None,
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
    validation: options.Validation = None,
    resamples: options.Resamples = None,
    folds: options.Folds = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    thorough: Annotated[
        bool | None,
        typer.Option(
            "--thorough/--no-thorough",
            help="Add bootstrap instability, a learning curve and a points score.",
            rich_help_panel="Validation",
            show_default=False,
        ),
    ] = None,
    png: options.Png = False,
    json: options.Json = False,
) -> None:
    """Fit a model (by default, auto), validate it and write a report."""
    _carry_out("fit", context, out, source)


def panel(
    context: typer.Context,
    source: options.Source,
    out: options.Out,
    margin: Annotated[
        float, typer.Option(help="The loss of AUC or R2 that a cheaper panel may have.")
    ] = 0.01,
    new: Annotated[
        Path | None,
        typer.Option(help="Patients to diagnose with all tests and with the panel.", metavar="FILE"),
    ] = None,
    outcome: options.Outcome = None,
    kind: options.Kind = None,
    positive: options.Positive = None,
    levels: options.Levels = None,
    threshold: options.Threshold = None,
    prevalence: options.Prevalence = None,
    patient: options.Patient = None,
    centre: options.Centre = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    missing: options.Missing = None,
    answer: options.Answer = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    model: options.Learner = None,
    rules: options.Rules = None,
    validation: options.Validation = None,
    resamples: options.Resamples = None,
    folds: options.Folds = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    png: options.Png = False,
    json: options.Json = False,
) -> None:
    """Find which tests can be dropped, and fit a model (by default, a regression) on the rest."""
    _carry_out("panel", context, out, source)


def validate(
    context: typer.Context,
    model: options.ModelFile,
    data: NewPatients,
    out: options.Out,
    outcome: options.Outcome = None,
    threshold: options.Threshold = None,
    prevalence: options.Prevalence = None,
    patient: options.Patient = None,
    centre: options.Centre = None,
    ignore: options.Ignore = None,
    compare: options.Compare = None,
    by: options.By = None,
    missing: options.Missing = None,
    answer: options.Answer = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    png: options.Png = False,
    json: options.Json = False,
) -> None:
    """See how a model does on another hospital's patients, with no refit."""
    _carry_out("validate", context, out, model, data)


def update(
    context: typer.Context,
    model: options.ModelFile,
    data: NewPatients,
    out: options.Out,
    outcome: options.Outcome = None,
    patient: options.Patient = None,
    ignore: options.Ignore = None,
    missing: options.Missing = None,
    answer: options.Answer = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    resamples: options.Resamples = None,
    folds: options.Folds = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    png: options.Png = False,
    json: options.Json = False,
) -> None:
    """Adapt a model to another hospital, by the least change that its patients support."""
    _carry_out("update", context, out, model, data)


def _carry_out(task: str, context: typer.Context, out: Path, *inputs: Path) -> None:
    """Every option but these is a keyword of the library's function of the same name."""
    own = ("out", "png", "json", *(("source",) if len(inputs) == 1 else ("model", "data")))
    flags = {name: value for name, value in context.params.items() if name not in own}
    model, png = inputs[0] if len(inputs) > 1 else None, context.params["png"]

    def work(flags: dict[str, Any]) -> tuple[Path | None, Any, Path]:
        with progress_display():
            from workup import api

            kept = try_folder(out, task, inputs[-1], flags, png, model)
            result = getattr(api, task)(*inputs, **flags)
            return kept, result, result.save(out, png=png)

    kept, result, report = answering(work, flags)
    tell_what_was_kept(kept)
    if context.params["json"]:
        emit(result.to_json())
    else:
        say(result.summary(min(get_terminal_size().columns, 110)))
        say(f"\nReport: {report}" + f"\nModel:  {out / 'model.workup'}" * (task != "validate"))
