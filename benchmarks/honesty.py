"""Do the validated figures and the intervals tell the truth? Simulations in which it is known."""

import argparse
from dataclasses import dataclass

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

import workup
from benchmarks.timing import marked, print_header, print_row
from workup.arrays import Floats
from workup.stats.discrimination import Ranking
from workup.stats.estimate import Z95
from workup.stats.logistic import expit


@dataclass(frozen=True)
class Scenario:
    name: str
    rows: int
    columns: int
    effects: tuple[float, ...]
    intercept: float = 0.0
    gaps: float = 0.0
    visits: int = 1

    def draw(self, patients: int, rng: np.random.Generator, visits: int) -> tuple[pl.DataFrame, Floats]:
        """Patients whose columns correlate by 0.2, and each row's true risk given what is known of it."""
        x = np.sqrt(0.8) * rng.normal(size=(patients, self.columns)) + np.sqrt(0.2) * rng.normal(
            size=(patients, 1)
        )
        effects = np.pad(self.effects, (0, self.columns - len(self.effects)))
        y = rng.random(patients) < expit(self.intercept + x @ effects)
        # A visit measures the patient's values with this much error.
        error = 0.3 * (self.visits > 1)
        x = np.repeat(x, visits, 0) + error * rng.normal(size=(patients * visits, self.columns))
        known = rng.random(x.shape) >= self.gaps
        table = pl.DataFrame(np.where(known, x, np.nan), orient="row").fill_nan(None)
        table = table.with_columns(y=np.repeat(y, visits), person=np.repeat(np.arange(patients), visits))
        return table, self._risk(x[:200], known[:200], effects, error)

    def _risk(self, x: Floats, known: Floats, effects: Floats, error: float) -> Floats:
        covariance, (nodes, weights) = (
            0.8 * np.eye(self.columns) + 0.2,
            np.polynomial.hermite_e.hermegauss(21),
        )
        risks = []
        for row, seen in zip(x, known, strict=True):
            shared = covariance[seen] @ effects
            slopes = np.linalg.solve(covariance[seen][:, seen] + error**2 * np.eye(seen.sum()), shared)
            sd = np.sqrt(max(effects @ covariance @ effects - slopes @ shared, 0))
            risks.append(expit(self.intercept + slopes @ row[seen] + sd * nodes) @ weights / weights.sum())
        return np.array(risks)


MODERATE = (0.6, 0.5, -0.4, 0.3, 0.2)
SCENARIOS = [
    Scenario("Coin flip, 100 × 50", 100, 50, (0,)),
    Scenario("Coin flip, 300 × 5", 300, 5, (0,)),
    Scenario("Coin flip, 2,000 × 10", 2000, 10, (0,)),
    Scenario("No signal, 10 events, 200 × 5", 200, 5, (0,), intercept=-2.94),
    Scenario("Weak signal, 200 × 20", 200, 20, (0.3, 0.3, -0.2)),
    Scenario("Moderate, 100 × 10", 100, 10, MODERATE),
    Scenario("Strong, 300 × 13", 300, 13, (1.5, 1, -1, 0.8, 0.5, 0.5)),
    Scenario("8% events, 600 × 10", 600, 10, MODERATE, intercept=-2.9),
    Scenario("20% missing, 300 × 8", 300, 8, MODERATE, gaps=0.2),
    Scenario("3 visits each, 150 × 8", 150, 8, MODERATE, visits=3),
]


def one_study(scenario: Scenario, seed: int, flags: dict[str, object]) -> list[float]:
    rng = np.random.default_rng([seed, scenario.rows, scenario.columns])
    table, _ = scenario.draw(scenario.rows, rng, scenario.visits)
    result = workup.fit(table, outcome="y", patient="person", seed=seed, jobs=1, **flags)
    new, true_risk = scenario.draw(
        3000 if scenario.gaps else 20_000 if any(scenario.effects) else 200, rng, 1
    )
    # A patient of whom nothing is known gets no result.
    examined = np.array(
        new.drop("y", "person").select(pl.any_horizontal(pl.all().fill_nan(None).is_not_null()))
    )[:, 0]
    new, true_risk = new.filter(examined), true_risk[examined[: len(true_risk)]]
    predicted, auc = result.model.predict(new), result.metrics["auc"]
    true_auc = roc_auc_score(new["y"], predicted["risk"]) if any(scenario.effects) else 0.5
    # DeLong's interval on one repeat's held-out predictions, with each patient once.
    held_out, once = result.analysis.held_out, slice(None, None, scenario.visits)
    plain = Ranking(held_out.predictions[:1, 0, once]).auc(held_out.y[once], held_out.weights[:1, once])
    low, high = (predicted[end].to_numpy()[:200] for end in ("low", "high"))
    return [
        auc.estimate,
        true_auc,
        auc.low <= true_auc <= auc.high,
        auc.high - auc.low,
        2 * Z95 * plain.standard_error(np.arange(scenario.rows)),
        np.mean((low <= true_risk) & (true_risk <= high)),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="regression")
    parser.add_argument("--validation", default="cv")
    parser.add_argument("--resamples", type=int)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--scenarios", type=int, nargs="*", default=range(len(SCENARIOS)))
    flags = vars(parser.parse_args())
    studies, chosen = flags.pop("studies"), flags.pop("scenarios")
    print_header(
        "Scenario", "Validated AUC", "True AUC", "AUC covered", "Width / DeLong's", "Patients' risks covered"
    )
    for scenario in (SCENARIOS[index] for index in chosen):
        answers = Parallel(-1)(delayed(one_study)(scenario, seed, flags) for seed in range(studies))
        estimate, truth, covered, width, delong, risks = np.mean(answers, 0)
        print_row(
            scenario.name,
            f"{estimate:.3f}",
            f"{truth:.3f}",
            marked(f"{covered:.1%}", covered < 0.9),
            marked(f"{width / delong:.2f}", width > 1.3 * delong),
            f"{risks:.1%}",
        )
