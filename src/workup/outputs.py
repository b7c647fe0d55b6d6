"""What the library gives back: results that can be shown, read and saved."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from workup.audit import check as auditing
from workup.errors import WorkupError
from workup.evidence.analysis import Analysis
from workup.evidence.workers import one_thread
from workup.files import replacing_together
from workup.progress import watched
from workup.report.summary import panel_text, summary_text
from workup.study.file import study_toml

if TYPE_CHECKING:
    from workup.evidence.details import Details
    from workup.evidence.panels.reduction import Disagreement, Reduction
    from workup.report.document import Document
    from workup.report.subject import Subject

Writer = Callable[[Path], object]


class Reported(ABC):
    """Something with a report."""

    @abstractmethod
    def to_json(self) -> str: ...

    @abstractmethod
    def _outline(self) -> "Document": ...

    @abstractmethod
    def _other_files(self, folder: Path) -> dict[str, Writer]: ...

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

        Figures are SVG; with `png`, they are also PNG at 300 dpi. Gives the report's path.
        """
        with watched("Writing the report"):
            self._write(Path(folder), png)
        return Path(folder, "report.html")

    def _write(self, folder: Path, png: bool) -> None:
        from workup.report.exports import FIGURE_FILES, figure_files, workbook

        writers = self._other_files(folder)
        contents = {f"figures/{name}": one for name, one in figure_files(self._document, png).items()}
        contents |= {"report.html": self.report().encode(), "results.json": self.to_json().encode()}
        contents["tables.xlsx"] = workbook(self._document)
        with replacing_together(folder, [*contents, *writers]) as drafts:
            for name, content in contents.items():
                drafts[name].write_bytes(content)
            for name, write in writers.items():
                write(drafts[name])
        # An earlier run's figure would pass for one of this model.
        for old in (folder / "figures").glob(FIGURE_FILES):
            if old.suffix in (".svg", ".png") and f"figures/{old.name}" not in contents:
                with suppress(OSError):
                    old.unlink()


class Result(Reported):
    """A model with the evidence for it."""

    def __init__(self, analysis: Analysis, rows_read: int) -> None:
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

    def _subject(self) -> "Subject":
        from workup.report.subject import Subject

        return Subject(self.analysis, self.details)

    def _outline(self) -> "Document":
        from workup.report.outline import model_document

        return model_document(self._subject())

    def _other_files(self, folder: Path) -> dict[str, Writer]:
        task, writers = self.analysis.results.task, dict[str, Writer]()
        if task != "validate":
            writers["model.workup"] = self.model.save
        else:
            _spare_a_model(folder)
        if task in ("fit", "panel"):
            writers["study.toml"] = lambda path: path.write_text(
                study_toml(self.study, folder), encoding="utf-8", newline="\n"
            )
        return writers


class PanelResult(Result):
    """`model` uses the recommended tests, and `full_model` all of them."""

    def __init__(
        self, reduction: "Reduction", rows_read: int, new: "tuple[int, tuple[Disagreement, ...]] | None"
    ) -> None:
        super().__init__(reduction.analysis, rows_read)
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

    def _other_files(self, folder: Path) -> dict[str, Writer]:
        _spare_a_model(folder)
        return {}


def _spare_a_model(folder: Path) -> None:
    if (folder / "model.workup").exists():
        raise WorkupError(
            f"{folder} holds a model and its report, which would be overwritten. Choose another folder."
        )
