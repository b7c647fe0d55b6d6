"""The one door to Workup, for Python, the command line and the app alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workup.audit import check as auditing
from workup.audit.prepare import Step
from workup.errors import WorkupError
from workup.evidence.analysis import analyse, set_up
from workup.evidence.workers import Workers, one_thread
from workup.model.model import Model
from workup.outputs import Check, PanelResult, Result
from workup.progress import Progress, watched
from workup.results_folder import Origin
from workup.study.cohort import Cohort
from workup.study.file import load_study
from workup.study.settings import ModelSettings, Study

if TYPE_CHECKING:
    from workup.audit.elsewhere import NewCohort
    from workup.expert.check import RulesCheck, check_rules
    from workup.expert.graph import RulesGraph, graph_rules
    from workup.expert.imports import import_rules
    from workup.expert.run import RulesRun, run_rules
    from workup.model.extraction import Extraction

__all__ = ["Check", "Model", "PanelResult", "Result", "check", "fit", "load", "panel", "update", "validate"]
__all__ += [
    "RulesCheck",
    "RulesGraph",
    "RulesRun",
    "check_rules",
    "extract_rules",
    "graph_rules",
    "import_rules",
    "run_rules",
]

_ABOUT_RULES = {"check_rules": "check", "graph_rules": "graph", "import_rules": "imports", "run_rules": "run"}
_ABOUT_RULES |= {"RulesCheck": "check", "RulesGraph": "graph", "RulesRun": "run"}


def __getattr__(name: str) -> Any:
    # Imported on first use, since most studies have no rules.
    if name in _ABOUT_RULES:
        return getattr(import_module(f"workup.expert.{_ABOUT_RULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def fit(
    source: Any,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    **flags: Any,
) -> Result:
    """Fit and validate a model. Nothing is written until `save`.

    Parameters
    ----------
    source
        The path of a data file or a study.toml, or a pandas or polars DataFrame.
    jobs
        Processes to validate on. By default, long work uses every core. The results do not depend on it.
    cluster
        The address of a Dask scheduler to validate on instead. The patients are sent to its workers.
    progress
        Is called with what is being done, how much of it is done, and how much there is. Without it, a
        terminal or a notebook shows a bar.
    flags
        The command line's flags, such as ``outcome="disease"``. They override a study file.
    """
    workers = Workers(jobs, cluster)
    with _working(progress):
        study, data = load_study(source, **flags)
        procedure, prepared = set_up(study, data)
        return Result(analyse(procedure, prepared, workers), prepared.rows_read, Origin("fit", study))


def fit_with(extend: Step, source: Any, **flags: Any) -> Result:
    """`fit` in this process, with a step that may add patients once the table has been audited."""
    with _working():
        study, data = load_study(source, **flags)
        procedure, prepared = set_up(study, data, extend=extend)
        return Result(analyse(procedure, prepared, Workers(1)), prepared.rows_read, Origin("fit", study))


def check(source: Any, *, by: Any = None, **flags: Any) -> Check:
    """Read, audit and describe data as `fit` would see them. The outcome may be left unnamed.

    `by` are columns by which to show the outcome: by default, sex, age and the centre.
    """
    with _working():
        return Check(**vars(auditing.check(source, by=by, **flags)))


def panel(
    source: Any,
    *,
    margin: float = 0.01,
    new: Any = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    **flags: Any,
) -> PanelResult:
    """Find a good set of tests at each price, and fit the cheapest whose AUC or R2 is within `margin` of all tests'.

    `new` are patients to diagnose with and without the dropped tests. The rest is as for `fit`, but the model is
    a regression unless another is named.
    """
    from workup.evidence.panels.reduction import reduce_tests

    if not 0 <= margin < 1:
        raise WorkupError(f"The margin is {margin}, but is a loss of AUC or R2, such as 0.01.")
    workers, (study, data) = Workers(jobs, cluster), load_study(source, **flags)
    if not study.model.model_fields_set - {"impute"}:
        study = study.model_copy(
            update={"model": ModelSettings(name="regression", impute=study.model.impute)}
        )
    with _working(progress):
        procedure, prepared = set_up(study, data, searching=True)
        reduction = reduce_tests(procedure, prepared, margin, workers)
        reading = study.model_dump(include={"columns", "encoding", "decimal", "missing"})
        disagreements = None if new is None else reduction.disagreements(new, **reading)
    return PanelResult(reduction, prepared.rows_read, Origin("panel", study), disagreements)


def validate(
    model: Model | str | Path, data: Any, *, progress: Progress | None = None, **flags: Any
) -> Result:
    """Score a model on new patients with known outcomes, with no refit."""
    from workup.evidence.external import validate_elsewhere

    with _working(progress):
        opened, new, study = _meet(model, data, flags)
        origin = Origin("validate", study, _file_of(model))
        return Result(validate_elsewhere(opened, new, study), new.rows_read, origin)


def update(
    model: Model | str | Path,
    data: Any,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
    **flags: Any,
) -> Result:
    """Adapt a model to new patients by the least change that they support, and validate doing so."""
    from workup.evidence.external import update_model

    workers = Workers(jobs)
    with _working(progress):
        opened, new, study = _meet(model, data, flags)
        origin = Origin("update", study, _file_of(model))
        return Result(update_model(opened, new, study, workers), new.rows_read, origin)


def check_update(model: Model, data: Any) -> None:
    """Raise what `update` would, without its work."""
    from workup.evidence.external import plan_update

    with _working():
        _, new, study = _meet(model, data, {})
        plan_update(model, new.cohort, study)


def load(path: str | Path) -> Model:
    """Open a model file."""
    return Model.load(path)


def extract_rules(model: Model | str | Path) -> "Extraction":
    """The rules as a trained KBANN network has revised them."""
    from workup.model import extraction

    return extraction.extract_rules(_opened(model))


@contextmanager
def _working(progress: Progress | None = None) -> Iterator[None]:
    with watched("Reading", progress), one_thread():
        yield


def _opened(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else load(model)


def _file_of(model: Model | str | Path) -> Path | None:
    return None if isinstance(model, Model) else Path(model).resolve()


def _meet(model: Model | str | Path, data: Any, flags: dict[str, Any]) -> "tuple[Model, NewCohort, Study]":
    from workup.audit.elsewhere import NewCohort, read_new_cohort
    from workup.audit.reading import read_with_index

    model, (study, data) = _opened(model), load_study(data, **flags)
    said = {"title": model.title, "threshold": model.evidence.get("threshold", 0.5)}
    study = study.model_copy(
        update={key: value for key, value in said.items() if key not in study.model_fields_set}
    )
    if isinstance(data, Cohort):
        return model, NewCohort.of(data), study
    wanted = {variable.name: variable.picked for variable in model.variables}
    outcome = study.outcome or model.outcome.name
    reading = replace(study.reading, outcome=outcome, wanted=wanted | {outcome: model.outcome.picked})
    table = read_with_index(data, study, reading, model.variables)
    return model, read_new_cohort(model.variables, model.outcome, study, table), study
