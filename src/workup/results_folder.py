"""The folder that a report is saved to, and what may be replaced there."""

import re
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from workup.errors import WorkupError
from workup.files import explained, replacing_together
from workup.overwriting import Record, refusal
from workup.report.document import PICTURE_NAMES
from workup.study.file import load_study
from workup.study.settings import Study

Writer = Callable[[Path], object]

REPORT = "report.html"
RESULTS = "results.json"
TABLES = "tables.xlsx"
MODEL = "model.workup"
STUDY = "study.toml"
_BESIDE_THE_REPORT = {
    "fit": (MODEL, STUDY),
    "panel": (MODEL, STUDY),
    "update": (MODEL,),
    "validate": (),
    "check": (),
}
_FIGURE = re.compile(rf"figure-[0-9]{{2,}}-({'|'.join(PICTURE_NAMES)})\.(svg|png)")
_OUR_RESULTS = re.compile(rb'\{\s*("workup": "|"source": .*\s*"rows_read": )')
_ONE_RUN = 5
"""Seconds within which the files of one run are written."""


@dataclass(frozen=True)
class Origin:
    """What a result was made from, which saving it must spare."""

    task: str
    study: Study
    """As it was given, before anything was assumed."""
    model: Path | None = None
    """The file of the model that was validated or updated."""


class ResultsFolder:
    """Making one raises if saving there would lose anything, so it can be tried before the work is done."""

    def __init__(self, path: Path, origin: Origin, png: bool) -> None:
        self.path = path
        self._origin = origin
        with explained(path):
            if path.exists() and not path.is_dir():
                raise WorkupError(f"The results need a folder, but {path} is a file. Choose another name.")
            self._spare_a_model()
            self._record = Record(path, "report")
            self.names = [REPORT, RESULTS, TABLES, *_BESIDE_THE_REPORT[origin.task]]
            """The files to write, besides the figures."""
            self._figures = [
                f"figures/{one.name}" for one in path.glob("figures/*") if _FIGURE.fullmatch(one.name)
            ]
            self._unrecorded = self._unrecorded_run()
            if self._holds_the_users_own_study():
                self.names.remove(STUDY)
            # Which figures there will be is not known yet, so any that has the name of one of ours counts.
            figures = [name for name in self._figures if png or name.endswith(".svg")]
            self._spare([*self.names, *figures, "figures/figure-01-flow.svg"])

    def write(self, writers: Mapping[str, Writer]) -> None:
        """Write all the files or none."""
        self._spare(writers)
        with replacing_together(self.path, list(writers)) as drafts:
            for name, write in writers.items():
                with explained(self.path / name):
                    write(drafts[name])
            self._keep_unrecorded_run()
            self._record.add(drafts)
        # An earlier run's figure would pass for one of this model.
        for name in self._figures:
            if name not in writers and (name in self._unrecorded or self._record.is_unedited(name)):
                with suppress(OSError):
                    (self.path / name).unlink()

    def _spare_a_model(self) -> None:
        """A model's report is the evidence for it, and only a new model's may take its place."""
        source = self._origin.model
        beside_its_source = source is not None and source.resolve().parent == self.path.resolve()
        brings_no_model = MODEL not in _BESIDE_THE_REPORT[self._origin.task]
        if beside_its_source or (brings_no_model and (self.path / MODEL).exists()):
            raise WorkupError(
                f"{self.path} holds a model and its report, which would be overwritten. Choose another folder."
            )

    def _spare(self, names: Collection[str]) -> None:
        study = self._origin.study
        inputs = [Path(one) for one in (study.data, study.rules) if one]
        for name in names:
            if (self.path / name).resolve() in inputs:
                raise refusal(self.path / name, "is what these results are made from")
            if name not in self._unrecorded:
                self._record.spare(name)

    def _holds_the_users_own_study(self) -> bool:
        """One that says just what is being fitted serves as the record of the run, and can stay as it is."""
        if self._origin.task != "fit" or self._record.is_unedited(STUDY):
            return False
        try:
            written, _ = load_study(self.path / STUDY)
        except WorkupError:
            return False
        return written.model_dump() == self._origin.study.model_dump()

    def _unrecorded_run(self) -> list[str]:
        """The files of a run that left no record, as those of release 0.1.0 did: all that are as old as its results."""
        results = self.path / RESULTS
        if self._record.digests or not results.is_file():
            return []
        with results.open("rb") as file:
            if not _OUR_RESULTS.match(file.read(2000)):
                return []
        written = results.stat().st_mtime
        return [
            name
            for name in (REPORT, RESULTS, TABLES, MODEL, STUDY, *self._figures)
            if (self.path / name).is_file() and abs((self.path / name).lstat().st_mtime - written) < _ONE_RUN
        ]

    @cached_property
    def keeping_place(self) -> Path | None:
        """Where the files of an unrecorded run will be copied to, if there are any."""
        if not self._unrecorded:
            return None
        places = (self.path / f"earlier-results-{number}" for number in count(1))
        return next(place for place in places if not place.exists())

    def _keep_unrecorded_run(self) -> None:
        """Times are no proof that a file was not edited, so these are copied before they are replaced."""
        if kept := self.keeping_place:
            for name in self._unrecorded:
                (kept / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.path / name, kept / name)
