"""The parts of a CDS Hooks request and of FHIR R4 resources that are read. Other parts are passed over."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    OnErrorOmit,
    StrictFloat,
    StrictStr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUseDefault

from workup.web.hooks.times import Span, span_of

LOINC = "http://loinc.org"
UCUM = "http://unitsofmeasure.org"
ID = r"[A-Za-z0-9\-._~=:+]{1,256}"
"""FHIR allows 64 characters and fewer signs, and record systems exceed both."""
_OTHER_NAMES = {"https://loinc.org": LOINC, "urn:oid:2.16.840.1.113883.6.1": LOINC}


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)


class _Forgiving(_Part):
    """A malformed field counts as absent. Its name is added to the context, which must be a set."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _absent_if_malformed(
        cls, value: Any, read: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        try:
            return read(value)
        except ValidationError:
            if value is not None and info.context is not None:
                info.context.add(info.field_name)
            raise PydanticUseDefault from None


class Coding(_Forgiving):
    system: str = ""
    code: str = ""
    display: str = ""

    @property
    def token(self) -> str:
        return f"{_OTHER_NAMES.get(self.system, self.system)}|{self.code}"


class Concept(_Forgiving):
    coding: list[Coding] = []
    text: str = ""


class Quantity(_Part):
    value: StrictFloat | StrictStr | None = None
    comparator: Literal["<", "<=", ">=", ">", ""] | None = None
    unit: str | None = None
    system: str | None = None
    code: str | None = None


class Range(_Part):
    low: Quantity | None = None
    high: Quantity | None = None


class Value(_Part):
    """Not forgiving: a number without its comparator or its unit would be another result."""

    value_quantity: Quantity | None = None
    value_range: Range | None = None
    value_codeable_concept: Concept | None = None
    value_string: str | None = None
    value_boolean: bool | None = Field(None, strict=True)
    value_integer: int | None = Field(None, strict=True, gt=-(2**31), lt=2**31)


class Reference(_Forgiving):
    reference: str = ""


class Period(_Forgiving):
    start: str = ""
    end: str = ""


class Component(_Forgiving):
    model_config = ConfigDict(extra="allow")

    code: Concept = Concept()
    modifier_extension: Any = None

    @property
    def values(self) -> dict[str, Any]:
        """As they were sent, for `Value` to read if this result is wanted."""
        sent = self.model_extra or {}
        return {name: one for name, one in sent.items() if name.startswith("value") and one is not None}


class Observation(Component):
    id: str = ""
    status: str = ""
    subject: Reference = Reference()
    focus: Any = None
    effective_date_time: str = ""
    effective_instant: str = ""
    effective_period: Period = Period()
    issued: str = ""
    component: list[Component] = []

    @cached_property
    def taken(self) -> Span | None:
        """Never `issued`, which may be long after the sample."""
        period = self.effective_period
        return span_of(self.effective_date_time or self.effective_instant or period.start or period.end)


class Patient(_Forgiving):
    id: Any = None
    gender: Any = None
    birth_date: Any = None
    deceased_boolean: bool = False
    deceased_date_time: str = ""


class Issue(_Forgiving):
    severity: str = ""
    code: str = ""


class OperationOutcome(_Forgiving):
    issue: list[Issue] = []


class Link(_Forgiving):
    relation: str = ""
    url: str = ""


class Response(_Forgiving):
    status: str = "200"


class Entry(_Forgiving):
    resource: Any = None
    response: Response = Response()


class Bundle(_Forgiving):
    total: int = 0
    link: list[OnErrorOmit[Link]] = []
    entry: list[Any] = []


class Context(_Part):
    user_id: str
    patient_id: Annotated[str, Field(pattern=f"^{ID}$")]
    encounter_id: Any = None

    @property
    def practitioner(self) -> str:
        """Empty for another user, who may be the patient."""
        match = re.search(f"(?:^|/)(Practitioner(?:Role)?/{ID})$", self.user_id)
        return match[1] if match else ""


class HookCall(_Part):
    """`fhirServer` and `fhirAuthorization` are not read, as nothing is fetched."""

    hook: Literal["patient-view"]
    hook_instance: UUID
    context: Context
    prefetch: dict[str, Any] | None = None


def reference_to(kind: str, name: object) -> str:
    """Empty if the name cannot be an id."""
    return f"{kind}/{name}" if isinstance(name, str) and re.fullmatch(ID, name) else ""
