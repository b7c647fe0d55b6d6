"""What the library gives back: results that can be shown, read and saved."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from workup.evidence.analysis import Analysis
from workup.files import replacing_together
from workup.report.summary import panel_text, summary_text
from workup.study.file import study_toml

if TYPE_CHECKING:
    from workup.evidence.panels.reduction import Disagreement, Reduction


class Result:
    """A model with the evidence for it."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.model = analysis.model
        self.study = analysis.study
        self.metrics = analysis.results.metrics
        self.findings = analysis.results.findings
        self.coefficients = analysis.results.coefficients

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, width: int = 100) -> str:
        return summary_text(self.analysis, width)

    def to_dict(self) -> dict[str, Any]:
        """The contents of results.json."""
        return asdict(self.analysis.results)

    def to_json(self) -> str:
        return to_json(self.to_dict(), indent=1, inf_nan_mode="null").decode() + "\n"

    def report(self) -> str:
        from workup.report.page import report_html

        return report_html(self.analysis)

    def save(self, folder: str | Path) -> Path:
        """Write report.html and results.json, and any new model.workup and study.toml. Gives the report's path."""
        folder, task = Path(folder), self.analysis.results.task
        texts = {"report.html": self.report(), "results.json": self.to_json()}
        if task in ("fit", "panel"):
            texts["study.toml"] = study_toml(self.study, folder)
        with replacing_together(folder, [*texts, *["model.workup"] * (task != "validate")]) as drafts:
            for name, draft in drafts.items():
                if name in texts:
                    draft.write_text(texts[name], encoding="utf-8")
                else:
                    self.model.save(draft)
        return folder / "report.html"


class PanelResult(Result):
    """`model` uses the recommended tests, and `full_model` all of them."""

    def __init__(self, reduction: "Reduction", new: "tuple[int, tuple[Disagreement, ...]] | None") -> None:
        super().__init__(reduction.analysis)
        self.panels, self.full_model = reduction.panels, reduction.full_model
        self.new_patients, self.disagreements = new or (0, ())

    def summary(self, width: int = 100) -> str:
        about_panels = panel_text(self.panels, self.model.kind, self.new_patients, self.disagreements, width)
        return f"{super().summary(width)}\n\n{about_panels}"

    def to_dict(self) -> dict[str, Any]:
        new = {
            "new_patients": self.new_patients,
            "disagreements": [asdict(one) for one in self.disagreements],
        }
        return super().to_dict() | {"panels": asdict(self.panels)} | new

    def report(self) -> str:
        from workup.report.page import report_html

        return report_html(self.analysis, self.panels, self.new_patients, self.disagreements)
