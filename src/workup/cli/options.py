"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


def listing(panel: str, text: str) -> Any:
    """A comma-separated list. Giving the flag twice adds to it, so a second --ignore does not undo the first."""

    def joined(given: list[str] | None) -> str | None:
        return ",".join(given) if given else None

    return typer.Option(help=text, metavar="LIST", rich_help_panel=panel, show_default=False, callback=joined)


Source = Annotated[Path, typer.Argument(help="A data file, or a study.toml.", show_default=False)]

Outcome = Annotated[str | None, option("Outcome", "The column to predict.", "COLUMN")]
Kind = Annotated[str | None, option("Outcome", "binary, ordinal, categorical or continuous.", "KIND")]
Positive = Annotated[list[str] | None, listing("Outcome", "The values that count as the event.")]
Levels = Annotated[list[str] | None, listing("Outcome", "The grades, from lowest to highest.")]

Patient = Annotated[
    str | None, option("Columns", "Says whose row each is, where patients have several.", "COLUMN")
]
Centre = Annotated[str | None, option("Columns", "The hospital or site. It is not a predictor.", "COLUMN")]
Ignore = Annotated[list[str] | None, listing("Columns", "Columns to leave out.")]
Keep = Annotated[list[str] | None, listing("Columns", "Columns to use although the audit would not.")]

Missing = Annotated[list[str] | None, listing("Reading", "Further codes that mean a missing value.")]
Answer = Annotated[list[str] | None, listing("Reading", "Answers to questions, each as COLUMN=CODE.")]
Columns = Annotated[list[str] | None, listing("Reading", "Names, for a file without a header.")]
Sheet = Annotated[str | None, option("Reading", "The sheet of a workbook.", "NAME")]
Encoding = Annotated[str | None, option("Reading", "Of a text file, if it is not UTF-8.", "NAME")]
Decimal = Annotated[
    str | None, option("Reading", "The decimal mark, where 1,234 is in doubt.", "point|comma")
]
HeaderRow = Annotated[int | None, option("Reading", "The row of column names, if it is not found.", "ROW")]

Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]

Out = Annotated[Path, typer.Option(help="The folder to write to.", metavar="DIR", show_default=False)]
Png = Annotated[bool, typer.Option("--png", help="Also write each figure as PNG, at 300 dpi.")]
ModelFile = Annotated[Path, typer.Argument(help="A model.workup.", show_default=False)]
Threshold = Annotated[float | None, option("Outcome", "The risk that counts as a positive call; 0.5.")]
Prevalence = Annotated[
    float | None, option("Outcome", "In the population, if the data are a case-control sample.")
]
Compare = Annotated[str | None, option("Columns", "An existing score to set the model against.", "COLUMN")]
By = Annotated[
    list[str] | None, listing("Columns", "Predictors that define subgroups; by default, sex and age.")
]
Rules = Annotated[str | None, option("Model", "A file of the doctor's rules.", "FILE")]
Learner = Annotated[
    str | None, option("Model", "auto, regression, spline, lda, svm, network, trees, kbann or rules.", "NAME")
]
Validation = Annotated[str | None, option("Validation", "cv, bootstrap, holdout, centres or none.", "METHOD")]
Resamples = Annotated[int | None, option("Validation", "How many times to refit.")]
Folds = Annotated[int | None, option("Validation", "Of cross-validation.")]
Seed = Annotated[int | None, option("Validation", "The same seed gives the same numbers.")]
Jobs = Annotated[int | None, option("Validation", "Processes. By default, long work uses every core.")]
Cluster = Annotated[str | None, option("Validation", "A Dask scheduler to resample on.", "ADDRESS")]
