"""Reading and auditing data without fitting anything."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workup.audit.describe import describe
from workup.audit.prepare import audited
from workup.core.questions import Question
from workup.errors import WorkupError
from workup.findings import Finding
from workup.overwriting import write_once
from workup.study.cohort import Cohort
from workup.study.file import load_study, study_toml
from workup.study.settings import Study, as_list


@dataclass(frozen=True, repr=False)
class Check:
    study: Study
    findings: tuple[Finding, ...]
    objection: str
    """Why `fit` would stop; empty if it would not."""
    description: dict[str, Any]
    cohort: Cohort | None
    """None without an outcome."""

    @property
    def questions(self) -> tuple[Question, ...]:
        """What must be answered before a fit. Each has `answers`, with the `settings` that they stand for."""
        return tuple(finding for finding in self.findings if isinstance(finding, Question))

    def __repr__(self) -> str:
        size = (
            f"{self.description['patients']:,} patients, {len(self.description['predictors']):,} predictors"
        )
        return "\n".join([size, *(f"{finding.code}: {finding.message}" for finding in self.findings)])

    def to_dict(self) -> dict[str, Any]:
        return self.description

    def to_json(self) -> str:
        return json.dumps(self.description, indent=1, ensure_ascii=False) + "\n"

    def write(self, path: str | Path) -> None:
        """Write a commented study file. An existing one may hold a user's work, and is left alone."""
        path = Path(path)
        if path.suffix.lower() != ".toml":
            raise WorkupError(f"Cannot write {path}: a study file's name must end in .toml.")
        write_once({path: study_toml(self.study, path.parent, self.findings).encode()})


def check(source: Any, *, by: Any = None, **flags: Any) -> Check:
    """Read, audit and describe data as `fit` would see them. The outcome may be left unnamed.

    Parameters
    ----------
    source
        The path of a data file or a study.toml, or a pandas or polars DataFrame.
    by
        Columns by which to show the outcome. By default, sex, age and the centre.
    flags
        The command line's flags, such as ``outcome="disease"``. They override a study file.
    """
    audit = audited(*load_study(source, **flags), describing=True)
    return Check(
        audit.study, tuple(audit.findings), audit.objection, describe(audit, as_list(by)), audit.cohort
    )
