"""Everything that a study says: the contents of study.toml."""

import csv
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeFloat

from workup.study.variables import KindName
from workup.tables.cells import Mark, cell_text
from workup.tables.table import Reading


def as_list(given: object) -> tuple[str, ...]:
    """A list may come as a list, as one value, or as text with commas."""
    if isinstance(given, str):
        given = next(csv.reader([cell_text(given)], skipinitialspace=True), [])
    elif isinstance(given, Mapping):
        raise ValueError("it should be a list")
    items = given if isinstance(given, Iterable) else [given]
    return tuple(filter(None, map(cell_text, items)))


def as_answers(given: object) -> tuple[str, ...]:
    """A list of `COLUMN=CODE`, mended where it was cut at a comma in a column's name."""
    answers, parts = [], []
    for part in as_list(given):
        parts.append(part)
        if re.search(r"\S ?= ?[\w.-]+$", part):
            answers.append(", ".join(parts))
            parts.clear()
    if parts:
        raise ValueError('an answer is written "COLUMN=CODE", as its question shows')
    return tuple(answers)


Name: TypeAlias = Annotated[str, BeforeValidator(cell_text)]
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Repair: TypeAlias = Literal[
    "missing-code",
    "impossible-value",
    "copied-rows",
    "repeated-patients",
    "identifier",
    "outcome-leak",
    "unit",
]
Repairs: TypeAlias = Annotated[tuple[Repair, ...], BeforeValidator(as_list)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ModelSettings(Section):
    """The `[model]` table. Any further key is a setting of the learner, which checks it."""

    model_config = ConfigDict(extra="allow")

    name: str = Field(default="auto", description="The learner.")
    impute: Literal["mean", "draw"] | None = Field(
        default=None,
        description="Fill a gap in training by a draw given the outcome, as is the default, or by its mean.",
    )


class ValidationSettings(Section):
    """The `[validation]` table. What is left out is sized to the cohort."""

    method: Literal["cv", "bootstrap", "holdout", "centres", "none"] = Field(
        default="cv", description="With a `centre`, the default is `centres`."
    )
    resamples: int | None = Field(default=None, ge=1, le=100_000, description="How many refits.")
    folds: int | None = Field(default=None, ge=2, description="How many folds, in cross-validation.")
    holdout: float = Field(
        default=0.25, gt=0, lt=1, description="The share held out, with the method `holdout`."
    )


class VariableSettings(Section):
    """A `[variables.NAME]` table. What is left out is taken from the data."""

    label: Name = Field(
        default="", description="The name shown in reports. The audit also looks it up in its dictionary."
    )
    unit: Name = Field(
        default="", description="Shown in reports, and used to judge which values are possible."
    )
    type: Literal["number", "levels"] | None = Field(
        default=None, description="Whether its values are quantities or levels."
    )
    levels: Names = Field(
        default=(),
        description='Every level, the reference first. A value that is not listed is an error, unless "(any '
        'other)" is listed.',
    )
    value_labels: dict[Name, Name] = Field(
        default={},
        description='What to call its codes or misspelt levels: `{ 1 = "typical", Fmale = "Female" }`.',
    )
    missing: Names = Field(default=(), description='Codes for "not known" in this column.')
    overrule: Repairs = Field(
        default=(), description="Findings that the audit must not act on in this column."
    )


class TestSettings(Section):
    """A `[tests.NAME]` table: a procedure that is bought once and gives one or more columns."""

    columns: Names = Field(default=(), description="By default, the column of the test's own name.")
    cost: NonNegativeFloat | None = Field(
        default=None, description="Its price. If one test has a price, all need one."
    )
    shares: Names = Field(
        default=(),
        description="Entries of `[shared_costs]` that it needs, each paid once for all the tests that do.",
    )
    pinned: bool = Field(default=False, description="Put it in every panel.")


class FileSettings(Section):
    """How to read a table, for fitting or for prediction."""

    columns: Names = Field(
        default=(), description="Names for a file without a header, or in place of its own."
    )
    sheet: Name | None = Field(
        default=None,
        description="A workbook's sheet, by name or by number from 1; by default, the one with data.",
    )
    encoding: str | None = Field(default=None, description="The text encoding, if it is not UTF-8.")
    decimal: Mark | None = Field(
        default=None, description='The decimal mark, "point" or "comma", for numbers such as 1,234.'
    )
    header_row: int | None = Field(
        default=None, ge=1, description="The row of column names, from 1 to 50; by default, it is found."
    )
    missing: Names = Field(
        default=(),
        description='Codes for "not known" besides blank, NA and the like: -9 in every column, "chol=0" in '
        "one.",
    )
    ignore: Names = Field(
        default=(),
        description="Columns that are not predictors, such as whatever is recorded after the diagnosis.",
    )
    patient: Name | None = Field(
        default=None,
        description="The column that tells whose row each is; by default, a patient number that repeats.",
    )
    answer: Annotated[tuple[str, ...], BeforeValidator(as_answers)] = Field(
        default=(), description='Answers to questions about columns, each as "COLUMN=CODE".'
    )

    @property
    def reading(self) -> Reading:
        return Reading(
            columns=self.columns,
            sheet=self.sheet,
            encoding=self.encoding,
            decimal=self.decimal,
            header_row=self.header_row,
            answers=self.answer,
            ignore=self.ignore,
            missing=(
                *self.missing,
                *(
                    f"{n}={code}"
                    for n, said in getattr(self, "variables", {}).items()
                    for code in said.missing
                ),
            ),
            patient=self.patient,
            outcome=getattr(self, "outcome", None),
        )


class Study(FileSettings):
    """In memory, `data` and `rules` are full paths, and `data` is None for a data frame."""

    data: str | None = Field(
        default=None, description="The table of patients; the path starts from this file's folder."
    )
    outcome: Name | None = Field(default=None, description="The column to predict.")
    kind: KindName | None = Field(
        default=None,
        description="binary, ordinal, categorical or continuous; by default from the data, where that is "
        "safe.",
    )
    positive: Names = Field(
        default=(),
        description="The values of the outcome that count as the event; by default 1, yes or true.",
    )
    levels: Names = Field(default=(), description="The outcome's levels, lowest first.")
    centre: Name | None = Field(
        default=None, description="The column that tells the hospital or site; never a predictor."
    )
    keep: Names = Field(default=(), description="Columns to use as predictors even if the audit objects.")
    overrule: Repairs = Field(
        default=(), description='Codes of findings that the audit must not act on, such as "copied-rows".'
    )
    variables: dict[Name, VariableSettings] = Field(
        default={}, description="A table for each column that needs one."
    )
    title: str = Field(default="", description="Shown at the head of the report.")
    credit: str = Field(default="", description="Who collected the data.")
    rules: str | None = Field(
        default=None, description="A file of the doctor's rules; the path starts from this file's folder."
    )
    rules_saw_data: bool = Field(
        default=False,
        description="The rules were edited after seeing these patients. The report says that this may flatter.",
    )
    within: int | None = Field(
        default=None,
        ge=1,
        description="Use only the columns within this many links of the diagnosis in the rules.",
    )
    by: Names = Field(
        default=(), description="Predictors by which to break down performance; by default, sex and age."
    )
    preselected: bool = Field(
        default=False,
        description="The predictors were chosen on these same patients, so validating here would flatter.",
    )
    compare: Name | None = Field(
        default=None,
        description="The column of an existing score to set the model against; never a predictor.",
    )
    prevalence: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Of the event in the population, if the data are a case-control sample.",
    )
    population: str = Field(default="", description="Whom the model is for.")
    setting: str = Field(default="", description="Where it is to be used.")
    reference_standard: str = Field(default="", description="How the outcome was established.")
    required: Names = Field(default=(), description="Columns without which the app gives no risk.")
    rule_out: float | None = Field(
        default=None, description="The risk below which the diagnosis is ruled out."
    )
    treat: float | None = Field(default=None, description="The risk at or above which it is acted on.")
    unlikely: float = Field(
        default=0.04,
        gt=0,
        lt=1,
        description="Testing stops when the chance that further tests cross those thresholds is below this.",
    )
    tests: dict[Name, TestSettings] = Field(default={}, description="What each test gives and costs.")
    shared_costs: dict[Name, NonNegativeFloat] = Field(
        default={}, description="Costs that are paid once for all the tests that share them."
    )
    threshold: float = Field(
        default=0.5, gt=0, lt=1, description="The risk at or above which a patient is called positive."
    )
    thorough: bool = Field(
        default=False,
        description="Add bootstrap instability, a learning curve and a points score to the report.",
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="The same seed gives the same numbers.")
    model: ModelSettings = Field(default=ModelSettings(), description="The learner and its settings.")
    validation: ValidationSettings = Field(
        default=ValidationSettings(), description="How the model is validated."
    )
