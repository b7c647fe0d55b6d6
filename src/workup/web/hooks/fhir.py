"""The parts of a CDS Hooks request and of FHIR R4 resources that are read. Other parts are passed over."""

from calendar import monthrange
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

ID = r"[A-Za-z0-9\-.]{1,64}"
_DATE = r"[0-9]{4}(-[0-9]{2}(-[0-9]{2}%s)?)?"
_TIME = r"(T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2}))?"


def days_of(text: str) -> tuple[date, date]:
    """The first and last day that a date may mean, as it may be only a year or a month."""
    year, *rest = map(int, text[:10].split("-"))
    if len(rest) == 2:
        return date(year, *rest), date(year, *rest)
    first, last = rest * 2 or (1, 12)
    return date(year, first, 1), date(year, last, monthrange(year, last)[1])


def earliest(text: str) -> datetime:
    if "T" in text:
        return datetime.fromisoformat(text)
    return datetime.combine(days_of(text)[0], datetime.min.time(), UTC)


def _on_the_calendar(text: str) -> str:
    earliest(text)
    return text


Id = Annotated[str, Field(pattern=f"^{ID}$")]
Date = Annotated[str, Field(pattern=f"^{_DATE % ''}$"), AfterValidator(_on_the_calendar)]
DateTime = Annotated[str, Field(pattern=f"^{_DATE % _TIME}$"), AfterValidator(_on_the_calendar)]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)


class Coding(_Part):
    system: str = ""
    code: str = ""
    display: str = ""


class Concept(_Part):
    coding: list[Coding] = []
    text: str = ""


class Quantity(_Part):
    value: float | None = Field(None, strict=True)
    comparator: str = ""
    unit: str = ""
    system: str = ""
    code: str = ""


class Reference(_Part):
    reference: str = ""


class Period(_Part):
    start: DateTime | None = None
    end: DateTime | None = None


class Component(_Part):
    code: Concept
    modifier_extension: list[Any] = []
    value_quantity: Quantity | None = None
    value_codeable_concept: Concept | None = None
    value_string: str | None = None
    value_boolean: bool | None = Field(None, strict=True)
    value_integer: int | None = Field(None, strict=True, gt=-(2**31), lt=2**31)


class Observation(Component):
    id: str = ""
    status: str = ""
    subject: Reference = Reference()
    focus: list[Any] = []
    effective_date_time: DateTime | None = None
    effective_instant: DateTime | None = None
    effective_period: Period = Period()
    component: list[Component] = []

    @property
    def taken(self) -> datetime | None:
        """Never `issued`, which may be long after the sample."""
        period = self.effective_period
        text = self.effective_date_time or self.effective_instant or period.start or period.end
        return earliest(text) if text else None


class Patient(_Part):
    id: str = ""
    gender: str = ""
    birth_date: Date | None = None
    deceased_boolean: bool = False
    deceased_date_time: str = ""


class Entry(_Part):
    resource: dict[str, Any] = {}


class Bundle(_Part):
    entry: list[Entry] = []


class Context(_Part):
    user_id: Annotated[str, Field(pattern=f"^[A-Za-z]{{1,30}}/{ID}$")]
    patient_id: Id
    encounter_id: Id | None = None


class HookCall(_Part):
    """`fhirServer` and `fhirAuthorization` are not read, as nothing is fetched."""

    hook: Literal["patient-view"]
    hook_instance: UUID
    context: Context
    prefetch: dict[str, dict[str, Any] | None] | None = None
