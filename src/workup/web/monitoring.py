"""How a model has done since it went live, by the predictions that clinicians were shown."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from django.db.models import Max, QuerySet, TextField
from django.db.models.functions import Cast, Left
from scipy.special import stdtrit

from workup.arrays import Bools, Floats
from workup.stats.estimate import wilson
from workup.web.cases import question_of
from workup.web.models import Assessment, ModelVersion
from workup.web.storage import model_of

RISK_BANDS = (0, 0.1, 0.2, 0.4, 0.6, 0.8, 1)
RECENT = 500
_FEWEST_FOR_A_MEAN = 5


@dataclass(frozen=True)
class Group:
    name: Any
    saved: int
    unlike: float
    predicted_of_all: float
    confirmed: int
    predicted: float | None = None
    """This and what follows are of the confirmed patients alone."""
    observed: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def share_confirmed(self) -> float:
        return self.confirmed / self.saved

    @property
    def is_off(self) -> bool:
        if self.predicted is None or self.low is None or self.high is None:
            return False
        return not self.low <= self.predicted <= self.high


def _last_of_each(version: ModelVersion, **conditions: Any) -> QuerySet[Assessment]:
    """Each patient's last assessment by this version, whatever versions have assessed them since. Newest first."""
    own = Assessment.objects.filter(version=version, **conditions)
    last = own.order_by().values("case").annotate(last=Max("pk")).values("last")
    return Assessment.objects.filter(pk__in=last, case__erased=False)


class TrackRecord:
    """Each patient counts once, by the last result that it gave them. Those that it learned from do not count."""

    def __init__(self, version: ModelVersion) -> None:
        outcome = model_of(version).outcome
        results = _last_of_each(version, predicted__isnull=False).exclude(case__taught=version)
        # Cut from the text in the database: making a date of each would take half of the page's time.
        month = Left(Cast("created", TextField()), 7)
        columns = "predicted", "level", "unlike", month, "case__outcome", "case__question"
        rows = list(results.order_by().values_list(*columns))
        question = question_of(outcome)
        self.is_risk = bool(outcome.levels)
        self._predicted: Floats = np.array([row[0] for row in rows], float)
        self._unlike = np.array([row[2] for row in rows], bool)
        self._months = np.array([row[3] for row in rows], str)
        self._observed: Floats = np.array(
            [
                np.nan if asked != question else answer == level if self.is_risk else float(answer)
                for _, level, _, _, answer, asked in rows
            ],
            float,
        )

    def overall(self) -> Group | None:
        return self._group("All", np.ones(len(self._predicted), bool)) if len(self._predicted) else None

    def by_band(self) -> list[Group]:
        if not len(self._predicted):
            return []
        edges = RISK_BANDS if self.is_risk else np.quantile(self._predicted, np.linspace(0, 1, 6)).tolist()
        band = np.searchsorted(edges[1:-1], self._predicted, side="right")
        return [
            self._group(ends, band == index) for index, ends in enumerate(pairwise(edges)) if index in band
        ]

    def by_month(self) -> list[Group]:
        return [self._group(month, self._months == month) for month in np.unique(self._months).tolist()[-24:]]

    def _group(self, name: Any, members: Bools) -> Group:
        known = members & ~np.isnan(self._observed)
        observed, count = self._observed[known], int(known.sum())
        everyone = (
            int(members.sum()),
            float(self._unlike[members].mean()),
            float(self._predicted[members].mean()),
        )
        if not count:
            return Group(name, *everyone, 0)
        mean = float(observed.mean())
        interval: tuple[float, ...] = ()
        if self.is_risk:
            interval = wilson(mean, count)
        elif count >= _FEWEST_FOR_A_MEAN:
            half = float(stdtrit(count - 1, 0.975) * observed.std(ddof=1) / count**0.5)
            interval = mean - half, mean + half
        return Group(name, *everyone, count, float(self._predicted[known].mean()), mean, *interval)


@dataclass(frozen=True)
class Shift:
    label: str
    level: str
    """The level whose share has moved most; empty for a number, whose mean is given."""
    known: int
    before: float
    now: float
    size: float
    """In standard deviations of the cohort."""

    @property
    def is_notable(self) -> bool:
        """Large enough to matter, and further than chance would take the mean of so few."""
        return abs(self.size) > max(0.25, 3 / self.known**0.5)


def shifts(version: ModelVersion) -> list[Shift]:
    """The latest saved patients against the study's cohort, the largest difference first."""
    patients = list(_last_of_each(version).values_list("inputs", flat=True)[:RECENT])
    cohort = {column["name"]: column for column in version.study.description.get("columns", ())}
    found = []
    for variable in model_of(version).variables:
        values = [value for patient in patients if (value := patient.get(variable.name)) is not None]
        column, each = cohort.get(variable.name, {}), []
        if values and variable.levels and "levels" in column:
            counts, total = Counter(values), sum(column["levels"].values())
            for level, count in reversed(column["levels"].items()):
                share = count / total
                each.append((level, share, counts[level] / len(values), (share * (1 - share)) ** 0.5))
        elif values and not variable.levels and column.get("unit") == variable.unit and "mean" in column:
            each.append(("", column["mean"], float(np.mean(values)), column["sd"]))
        moves = [
            Shift(variable.label, level, len(values), before, now, (now - before) / spread)
            for level, before, now, spread in each
            if spread
        ]
        found += sorted(moves, key=lambda shift: -round(abs(shift.size), 9))[:1]
    return sorted(found, key=lambda shift: -abs(shift.size))
