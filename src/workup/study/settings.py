"""Everything that a study says: the contents of study.toml."""

import csv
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


Name: TypeAlias = Annotated[str, BeforeValidator(cell_text)]
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Repair: TypeAlias = Literal[
    "missing-code", "impossible-value", "copied-rows", "identifier", "outcome-leak", "unit"
]
Repairs: TypeAlias = Annotated[tuple[Repair, ...], BeforeValidator(as_list)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ModelSettings(Section):
    """The `[model]` table. Any further key is a setting of the learner, which checks it."""

    model_config = ConfigDict(extra="allow")

    name: str = "auto"
    impute: Literal["mean", "draw"] | None = None
    """How training fills a gap from its conditional distribution: by the mean, or by a random draw.
    None leaves it to the learner."""


class ValidationSettings(Section):
    """The `[validation]` table. What is left out is sized to the cohort."""

    method: Literal["cv", "bootstrap", "holdout", "centres", "none"] = "cv"
    resamples: int | None = Field(default=None, ge=1, le=100_000)
    folds: int | None = Field(default=None, ge=2)
    holdout: float = Field(default=0.25, gt=0, lt=1)


class VariableSettings(Section):
    """A `[variables.NAME]` table. What is left out is taken from the data."""

    label: Name = ""
    unit: Name = ""
    type: Literal["number", "levels"] | None = None
    levels: Names = ()
    missing: Names = ()
    overrule: Repairs = ()


class TestSettings(Section):
    """A `[tests.NAME]` table: a procedure that is bought once and gives one or more columns."""

    columns: Names = ()
    """By default, the column of the test's own name."""
    cost: NonNegativeFloat | None = None
    shares: Names = ()
    """Entries of `[shared_costs]` that it needs, each paid once for all the tests that do."""
    pinned: bool = False


class FileSettings(Section):
    """How to read a table, for fitting or for prediction."""

    columns: Names = ()
    sheet: Name | None = None
    encoding: str | None = None
    decimal: Mark | None = None
    header_row: int | None = Field(default=None, ge=1)
    missing: Names = ()
    """Codes for a value that is not known: `-9` for every column, `chol=0` for one."""
    ignore: Names = ()

    @property
    def reading(self) -> Reading:
        return Reading(self.columns, self.sheet, self.encoding, self.decimal, self.header_row)


class Study(FileSettings):
    data: str | None = None
    """The data file's full path; None for a data frame."""
    outcome: Name | None = None
    kind: KindName | None = None
    positive: Names = ()
    levels: Names = ()
    patient: Name | None = None
    centre: Name | None = None
    keep: Names = ()
    overrule: Repairs = ()
    variables: dict[Name, VariableSettings] = {}
    title: str = ""
    credit: str = ""
    rules: str | None = None
    """The rules file's full path."""
    within: int | None = Field(default=None, ge=1)
    by: Names = ()
    preselected: bool = False
    compare: Name | None = None
    prevalence: float | None = Field(default=None, gt=0, lt=1)
    population: str = ""
    setting: str = ""
    reference_standard: str = ""
    required: Names = ()
    rule_out: float | None = None
    treat: float | None = None
    unlikely: float = Field(default=0.04, gt=0, lt=1)
    tests: dict[Name, TestSettings] = {}
    shared_costs: dict[Name, NonNegativeFloat] = {}
    threshold: float = Field(default=0.5, gt=0, lt=1)
    """The risk at or above which a patient is called positive."""
    thorough: bool = False
    seed: int = Field(default=0, ge=0, lt=2**63)
    model: ModelSettings = ModelSettings()
    validation: ValidationSettings = ValidationSettings()
