"""`trees`: gradient-boosted trees from LightGBM."""

from types import ModuleType
from typing import Any

import numpy as np
from pydantic import Field

from workup.arrays import Floats, Ints, of_stack
from workup.errors import WorkupError
from workup.learners.folds import Folds
from workup.learners.forest import Boosted, Forest, as_scores, outputs_for
from workup.learners.learner import CrossFit, Fit, FoldEnsemble
from workup.stats.kinds import Kind

_CHECK_EVERY = 10
_PATIENCE = 3


def lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise WorkupError(
            "Boosted trees need the OpenMP library, which is not installed. On Debian or Ubuntu, run "
            "`apt-get install libgomp1`; on macOS, `brew install libomp`."
        ) from error
    return lightgbm


class Trees(FoldEnsemble):
    leaves: int = Field(default=6, ge=2, le=64)
    """In each tree."""
    learning_rate: float = Field(default=0.14, gt=0, le=1)
    """The shrinkage of each tree."""
    rounds: int = Field(default=1000, ge=1, le=20_000)
    """At most; boosting stops when held-out loss no longer falls."""
    leaf_rows: int = Field(default=5, ge=1)
    """The fewest rows in a leaf."""
    penalty: float = Field(default=1.0, ge=0)
    """L2 on the leaves' values."""
    column_share: float = Field(default=0.5, gt=0, le=1)
    """The share of columns that a tree sees."""
    random_cuts: bool = True
    """Draw each cut at random."""

    def describe(self, kind: Kind) -> str:
        return f"boosted trees with up to {self.leaves} leaves"

    def cross_fit(self, folds: Folds, *, final: bool = False) -> CrossFit:
        problems, kind = folds.problems, folds.problems.kind
        y, origin, unit = problems.standard_y
        forests, outputs = [], np.zeros((len(problems), outputs_for(kind), len(problems.y)))
        for index, weights in enumerate(problems.weights):
            rows, own = weights > 0, slice(index, index + 1)
            sample = of_stack(problems.x, own)[0][:, rows], of_stack(y, own)[0, rows], weights[rows]
            forest, outputs[index][:, rows] = self._boost(
                *sample, folds.fold[index, rows], folds, int(problems.seeds[index])
            )
            forests.append(forest)
        fit = Fit(Boosted(tuple(forests), origin, unit), np.zeros(len(problems), bool))
        return fit.checked(folds, as_scores(outputs, kind, origin, unit))

    def _boost(
        self, x: Floats, y: Floats, weights: Floats, fold: Ints, folds: Folds, seed: int
    ) -> tuple[Forest, Floats]:
        """Boost the folds in step, and keep all at the round where their held-out loss together was least."""
        library, kind = lightgbm(), folds.problems.kind
        settings = self._settings(kind, seed)
        whole = library.Dataset(
            x.T, y, weight=weights if weights.max() > 1 else None, params=settings
        ).construct()
        held = [np.flatnonzero(fold == index) for index in range(folds.count)]
        boosters = []
        for index, rows in enumerate(held):
            boosters.append(
                library.Booster(
                    settings | {"seed": seed % 2**30 + index}, whole.subset(np.flatnonzero(fold != index))
                )
            )
            if rows.size:
                boosters[-1].add_valid(whole.subset(rows), "held")
        least, best, done = np.inf, 1, 0
        while done < min(self.rounds, max(best + _PATIENCE * _CHECK_EVERY, 1)):
            # The first check comes early, so that a useless model stays close to the null one.
            more = min(_CHECK_EVERY if done else 2, self.rounds - done)
            for booster in boosters:
                for _ in range(more):
                    booster.update()
            done += more
            loss = sum(
                one[2] * weights[rows].sum()
                for booster, rows in zip(boosters, held, strict=True)
                for one in booster.eval_valid()
            )
            if loss < least * (1 - 5e-4):
                least, best = loss, done
        outputs = np.zeros((outputs_for(kind), len(y)))
        for booster, rows in zip(boosters, held, strict=True):
            if rows.size:
                outputs[:, rows] = booster.predict(
                    x.T[rows], num_iteration=best, raw_score=True, num_threads=1
                ).T
        texts = [booster.model_to_string(num_iteration=best) for booster in boosters]
        return Forest.from_lightgbm(texts, outputs_for(kind), self.leaves), outputs

    def _settings(self, kind: Kind, seed: int) -> dict[str, Any]:
        return {
            "objective": {0: "regression", 2: "binary"}.get(kind.n_levels, "multiclass"),
            "num_class": outputs_for(kind),
            "num_leaves": self.leaves,
            "learning_rate": self.learning_rate,
            "min_data_in_leaf": self.leaf_rows,
            "lambda_l2": self.penalty,
            "feature_fraction": self.column_share,
            "extra_trees": self.random_cuts,
            "max_bin": 63,
            "bin_construct_sample_cnt": 10_000,
            "min_data_in_bin": 2,
            "feature_pre_filter": False,
            "use_missing": False,
            "force_row_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "verbosity": -1,
        }
