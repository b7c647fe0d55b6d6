"""The one door to Workup, for Python and the command line alike."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from workup.audit.check import Check, check
from workup.audit.prepare import prepare
from workup.errors import WorkupError
from workup.evidence.analysis import Analysis, analyse
from workup.evidence.workers import Progress, Workers
from workup.expert.check import RulesCheck, check_rules
from workup.expert.graph import RulesGraph, graph_rules
from workup.expert.imports import import_rules
from workup.expert.run import RulesRun, run_rules
from workup.files import replacing_together
from workup.learners.catalogue import choose_learner, name_of
from workup.model.model import Model
from workup.report.summary import summary_text
from workup.study.file import load_study, study_toml

__all__ = ["Check", "Model", "Result", "check", "fit", "load"]
__all__ += ["RulesCheck", "RulesGraph", "RulesRun", "check_rules", "graph_rules", "import_rules", "run_rules"]


class Result:
    """A fitted model with the evidence for it."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.model = analysis.model
        self.study = analysis.study
        self.metrics = analysis.results.metrics
        self.findings = analysis.results.findings
        self.coefficients = analysis.results.coefficients

    def __repr__(self) -> str:
        return summary_text(self.analysis)

    def to_dict(self) -> dict[str, Any]:
        """The contents of results.json."""
        return asdict(self.analysis.results)

    def to_json(self) -> str:
        return to_json(self.analysis.results, indent=1, inf_nan_mode="null").decode() + "\n"

    def save(self, folder: str | Path) -> Path:
        """Write model.workup, report.html, results.json and study.toml, and give the report's path."""
        from workup.report.page import report_html

        folder = Path(folder)
        texts = {
            "report.html": report_html(self.analysis),
            "results.json": self.to_json(),
            "study.toml": study_toml(self.study, folder),
        }
        with replacing_together(folder, ["model.workup", *texts]) as drafts:
            self.model.save(drafts["model.workup"])
            for name, text in texts.items():
                drafts[name].write_text(text, encoding="utf-8")
        return folder / "report.html"


def fit(source: Any, *, jobs: int | None = None, progress: Progress | None = None, **flags: Any) -> Result:
    """Fit and validate a model. Nothing is written until `save`.

    Parameters
    ----------
    source
        The path of a data file or a study.toml, or a pandas or polars DataFrame.
    jobs
        Processes to validate on. By default, long work uses every core. The results do not depend on it.
    progress
        Is called with what is being done, how much of it is done, and how much there is.
    flags
        The command line's flags, such as ``outcome="disease"``. They override a study file.
    """
    if jobs is not None and jobs < 1:
        raise WorkupError(f"jobs is {jobs}, but must be at least 1.")
    workers = Workers(jobs, progress)
    workers.tell("Reading")
    study, data = load_study(source, **flags)
    learner = choose_learner(name_of(study.model), study.model.model_extra or {})
    return Result(analyse(prepare(study, data), learner, workers))


def load(path: str | Path) -> Model:
    """Open a model file."""
    return Model.load(path)
