"""Synthetic patients of any shape, to which nothing in Workup was tuned."""

from dataclasses import dataclass

import numpy as np
import polars as pl

RULES = """
fact raised: x0 > 0.5
fact burden: x1 > 30
rule R1: if raised and burden then y{} (70%)
rule R2: if x2 = "yes" then y{} (40%)
rule R3: if x0 < -1 and not burden then not y{} (50%)
"""


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int = 5
    missing: float = 0.0
    clinics: int = 0
    """The levels of one further column."""
    kind: str = "binary"

    def __str__(self) -> str:
        extras = ", half missing" * (self.missing == 0.5) + f", {self.clinics} levels" * bool(self.clinics)
        return f"{self.rows:,} × {self.columns}{extras}"

    @property
    def rules(self) -> str:
        return RULES.format(*[' = "c"' * (self.kind == "categorical")] * 3)

    def table(self, seed: int = 0) -> pl.DataFrame:
        """Normal and skewed measurements, signs and grades. Each goes with its neighbour and with one of ten organs.

        The outcome depends on the first 20 columns, with a curve and an interaction.
        """
        rng, rows = np.random.default_rng(seed), self.rows
        organs, last = rng.standard_normal((10, rows), np.float32), np.zeros(rows, np.float32)
        columns, latent = [], []
        for index in range(self.columns):
            last = 0.5 * last + 0.87 * rng.standard_normal(rows, np.float32)
            value = 0.6 * organs[index // 2 % 10] + 0.8 * last
            latent += [value] * (index < 20)
            column = self._measured(value, index).alias(f"x{index}")
            columns.append(column.set(pl.Series(rng.random(rows) < self.missing), None))
        score = np.resize([0.8, 0.6, 0.5, -0.4, 0.3], len(latent)) / np.sqrt(len(latent) / 5) @ latent
        score += 0.3 * (latent[0] * latent[1] + latent[4] ** 2 - 1) + rng.logistic(size=rows)
        if self.clinics:
            clinic = rng.integers(self.clinics, size=rows)
            score += np.random.default_rng(0).normal(0, 0.4, self.clinics)[clinic]
            names = pl.Series("clinic", [f"K{index}" for index in range(self.clinics)]).gather(clinic)
            columns.append(names.set(pl.Series(rng.random(rows) < self.missing), None))
        rivals = [rng.logistic(size=rows), latent[3] + rng.logistic(size=rows), score, -latent[1]]
        outcomes = {
            "binary": (score > 1) * 1,
            "ordinal": np.digitize(score, [-1, 0.5, 2]),
            "categorical": pl.Series(list("abcd")).gather(np.argmax(rivals, 0)),
            "continuous": (50 + 5 * score).round(2),
        }
        return pl.DataFrame(columns).with_columns(y=outcomes[self.kind])

    @staticmethod
    def _measured(value: np.ndarray, index: int) -> pl.Series:
        if index % 5 == 2:
            return pl.Series(["no", "yes"]).gather((value > 0.5) * 1)
        if index % 25 == 3:
            return pl.Series(["none", "mild", "marked", "severe"]).gather(
                np.digitize(value, [-0.3, 0.5, 1.2])
            )
        return pl.Series(np.exp(3 + value / 2) if index % 5 == 1 else value, dtype=pl.Float64).round(3)
