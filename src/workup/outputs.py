"""What the library gives back: results that can be shown, read and saved."""

from abc import ABC, abstractmethod
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from workup.audit import check as auditing
from workup.evidence.analysis import Analysis
from workup.evidence.workers import one_thread
from workup.progress import watched
from workup.report.summary import panel_text, summary_text
from workup.results_folder import MODEL, REPORT, RESULTS, STUDY, TABLES, Origin, ResultsFolder, Writer
from workup.study.file import study_toml

if TYPE_CHECKING:
    from workup.evidence.details import Details
    from workup.evidence.panels.reduction import Disagreement, Reduction
    from workup.report.document import Document
    from workup.report.subject import Subject


class Reported(ABC):
    """Something with a report."""

    @abstractmethod
    def to_json(self) -> str: ...

    @property
    @abstractmethod
    def _origin(self) -> Origin: ...

    @abstractmethod
    def _outline(self) -> "Document": ...

    def _other_files(self, folder: Path) -> dict[str, Writer]:
        return {}

    @cached_property
    def _document(self) -> "Document":
        with watched("Writing the report"), one_thread():
            return self._outline()

    def report(self) -> str:
        """The text of report.html."""
        from workup.report.page import page_html

        return page_html(self._document)

    def _repr_html_(self) -> str:
        from workup.report.page import framed

        return framed(self.report())

    def save(self, folder: str | Path, *, png: bool = False) -> Path:
        """Write report.html, results.json, tables.xlsx, figures/, and any new model.workup and study.toml.

        Figures are SVG; with `png`, they are also PNG at 300 dpi. Gives the report's path. Nothing is written if
        that would replace a file that Workup did not write, or one that was edited since.
        """
        from workup.report.exports import figure_files, workbook

        results = ResultsFolder(Path(folder), self._origin, png)
        with watched("Writing the report"):
            contents = {f"figures/{name}": one for name, one in figure_files(self._document, png).items()}
            contents[REPORT] = self.report().encode()
            contents[RESULTS] = self.to_json().encode()
            contents[TABLES] = workbook(self._document)
            writers: dict[str, Writer] = {
                name: partial(Path.write_bytes, data=one) for name, one in contents.items()
            }
            others = self._other_files(results.path)
            results.write(writers | {name: write for name, write in others.items() if name in results.names})
        return results.path / REPORT


class Result(Reported):
    """A model with the evidence for it."""

    def __init__(self, analysis: Analysis, rows_read: int, origin: Origin) -> None:
        self._made_from = origin
        self.analysis = analysis
        self.model = analysis.model
        self.study = analysis.study
        self.metrics = analysis.results.metrics
        self.findings = analysis.results.findings
        self.coefficients = analysis.results.coefficients
        self._rows_read, self._candidates = rows_read, analysis.model.variables

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, width: int = 100) -> str:
        """What `workup fit` prints."""
        return summary_text(self.analysis, width)

    @cached_property
    def details(self) -> "Details":
        """What the report adds: the first table, thresholds, effects, standardised coefficients and the like."""
        from workup.evidence.details import details_of

        with watched("Writing the report"), one_thread():
            return details_of(self.analysis, self._rows_read, self._candidates)

    def to_dict(self) -> dict[str, Any]:
        """The contents of results.json."""
        return asdict(self.analysis.results) | {"details": asdict(self.details)}

    def to_json(self) -> str:
        """The text of results.json."""
        return to_json(self.to_dict(), indent=1, inf_nan_mode="null").decode() + "\n"

    @property
    def _origin(self) -> Origin:
        return self._made_from

    def _subject(self) -> "Subject":
        from workup.report.subject import Subject

        return Subject(self.analysis, self.details)

    def _outline(self) -> "Document":
        from workup.report.outline import model_document

        return model_document(self._subject())

    def _other_files(self, folder: Path) -> dict[str, Writer]:
        return {
            MODEL: self.model.save,
            STUDY: lambda path: path.write_text(
                study_toml(self.study, folder), encoding="utf-8", newline="\n"
            ),
        }


class PanelResult(Result):
    """`model` uses the recommended tests, and `full_model` all of them."""

    def __init__(
        self,
        reduction: "Reduction",
        rows_read: int,
        origin: Origin,
        new: "tuple[int, tuple[Disagreement, ...]] | None",
    ) -> None:
        super().__init__(reduction.analysis, rows_read, origin)
        self.panels, self.full_model = reduction.panels, reduction.full_model
        self.new_patients, self.disagreements = new or (0, ())
        self._candidates = self.full_model.variables

    def summary(self, width: int = 100) -> str:
        about_panels = panel_text(self.panels, self.model.kind, self.new_patients, self.disagreements, width)
        return f"{super().summary(width)}\n\n{about_panels}"

    def to_dict(self) -> dict[str, Any]:
        new = {
            "new_patients": self.new_patients,
            "disagreements": [asdict(one) for one in self.disagreements],
        }
        return super().to_dict() | {"panels": asdict(self.panels)} | new

    def _subject(self) -> "Subject":
        from workup.report.subject import Subject

        return Subject(self.analysis, self.details, self.panels, self.new_patients, self.disagreements)


class Check(auditing.Check, Reported):
    """An audit, with its report."""

    def _outline(self) -> "Document":
        from workup.report.outline import check_document

        return check_document(self)

    @property
    def _origin(self) -> Origin:
        return Origin("check", self.study)
