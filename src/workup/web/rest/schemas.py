"""What the API takes and gives. An unknown key is refused, as a misspelt one would pass for a test not done."""

from datetime import datetime
from typing import Annotated, Any, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, WrapValidator
from pydantic_core import PydanticCustomError

from workup.model.next_tests import NextTest
from workup.web.calls import Fault, RecordNumber

MOST_PATIENTS = 1000
MOST_ADVISED = 50
"""Reasons and next tests cost many predictions each."""

Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Quantity(_Asked):
    value: float
    unit: Text = Field(min_length=1, description="One of the input's `units`.")


def _one_fault(value: Any, check: Any) -> Any:
    """In place of a complaint for each type that it is not."""
    try:
        return check(value)
    except ValidationError:
        message = "Give a number, a text of up to 200 characters, true, false, null, or a value and unit"
        raise PydanticCustomError("value", message) from None


Value: TypeAlias = Annotated[float | bool | Text | Quantity | None, WrapValidator(_one_fault)]
Patient: TypeAlias = Annotated[
    dict[str, Value],
    Field(
        max_length=2000,
        description="Each input by its name. One that is left out or null is a test not done.",
        examples=[{"age": 58, "sex": "male", "cp": "asymptomatic", "chol": {"value": 6.2, "unit": "mmol/L"}}],
    ),
]


class Wishes(_Asked):
    reasons: bool = False
    next_tests: bool = False
    unavailable: list[Text] = Field([], max_length=2000, description="Tests not to advise.")


class OnePatient(Wishes):
    patient: Patient


class ManyPatients(Wishes):
    patients: list[Patient] = Field(min_length=1, max_length=MOST_PATIENTS)


class NewAssessment(OnePatient):
    reference: Text = Field(description="Names one work-up in one study.")
    after: RecordNumber | None = Field(None, description="To add to a saved record: its latest assessment.")


class Diagnosis(_Asked):
    outcome: Annotated[float | Text, WrapValidator(_one_fault)] = Field(
        description="One of the outcome's levels, or a quantity in its unit."
    )
    checked: bool = Field(False, description="Take a quantity even if it is far from most patients'.")


class Input(BaseModel):
    name: str
    label: str
    required: bool
    levels: list[str] = Field(description="Empty for a number.")
    unit: str = Field(description="That of a bare number.")
    units: list[str]
    seen: tuple[float, float] | None = Field(description="The range in the study, rounded outward.")


class Test(BaseModel):
    name: str
    columns: list[str]
    cost: float | None


class Outcome(BaseModel):
    name: str
    label: str
    kind: str
    levels: list[str]
    unit: str


class LiveModel(BaseModel):
    id: int = Field(description="The study's number, which stays when another version goes live.")
    title: str
    version: int
    method: str
    population: str
    setting: str
    reference_standard: str
    rule_out: float | None
    treat: float | None
    outcome: Outcome
    inputs: list[Input]
    tests: list[Test]


class Version(BaseModel):
    version: int
    standing: str
    created: datetime
    metrics: dict[str, Any]


class Reason(BaseModel):
    input: str
    value: float | str | None
    change: float


class Reasons(BaseModel):
    """The average and the changes add up to `predicted`."""

    average: float
    changes: list[Reason]
    rest: float


class Result(BaseModel):
    predicted: float = Field(description="The probability of `level`, from 0 to 1, or the quantity.")
    level: str = Field(description="The event, or the likeliest level; empty for a quantity.")
    numbers: dict[str, float | None] = Field(description="The columns that `workup predict` gives.")
    inputs: dict[str, float | str | None] = Field(description="What the model was given, in its own units.")
    not_known: list[str]
    warning: str | None
    reasons: Reasons | None
    next_tests: list[NextTest] | None


class Prediction(BaseModel):
    version: int
    result: Result


class Row(BaseModel):
    result: Result | None
    errors: list[Fault]


class Predictions(BaseModel):
    version: int
    patients: list[Row]


class Saved(BaseModel):
    case: int
    assessment: int
    version: int
    result: Result | None = Field(description="Null while a required input is lacking.")
    lacking: list[str]


class Record(BaseModel):
    case: int
    model: int
    reference: str
    assessment: int = Field(description="The latest.")
    version: int
    inputs: dict[str, float | str | None]
    predicted: float | None
    level: str
    outcome: str | None


class LogPage(BaseModel):
    before: RecordNumber = 2**53
    case: RecordNumber | None = Field(
        None, description="Only this patient's trail, with the lists that showed them."
    )
    since: AwareDatetime | None = Field(None, description="The first instant, as 2027-01-31T00:00:00Z.")
    until: AwareDatetime | None = Field(None, description="The first instant that is left out.")


class LogLine(BaseModel):
    id: int
    created: datetime
    author: str | None
    action: str
    study: int | None
    case: int | None
    listed: list[int] = Field(description="The cases that a list or a search showed.")
    detail: str
