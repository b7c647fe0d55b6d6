"""Everything that a study says: the contents of study.toml."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ModelSettings(Section):
    """The `[model]` table. Any further key is a setting of the learner, which checks it."""

    model_config = ConfigDict(extra="allow")

    name: str = "regression"
    impute: Literal["mean", "draw"] = "mean"
    """How training fills a gap from its conditional distribution: by the mean, or by a random draw."""


class ValidationSettings(Section):
    """The `[validation]` table. What is left out is sized to the cohort."""

    method: Literal["cv", "bootstrap", "holdout", "none"] = "cv"
    resamples: int | None = Field(default=None, ge=1, le=100_000)
    folds: int | None = Field(default=None, ge=2)
    holdout: float = Field(default=0.25, gt=0, lt=1)


class Study(Section):
    title: str = ""
    credit: str = ""
    threshold: float = Field(default=0.5, gt=0, lt=1)
    """The risk at or above which a patient is called positive."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    model: ModelSettings = ModelSettings()
    validation: ValidationSettings = ValidationSettings()
