"""Learning the joint distribution with the outcome, and imputing the training rows from it.

The outcome has to take part. A test that is ordered mainly in the sick looks abnormal in everyone until the sick and
the well are told apart, and a draw that ignored the outcome would dilute the test's effect by the share who lack it.
Values drawn given the outcome are only ever trained on: a patient who is predicted for has no outcome to give.
"""

from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import BLOCK, Bools, Floats, Ints, blocks
from workup.audit.samples import sample_rows
from workup.features.layout import Layout
from workup.missing.draws import Margins
from workup.missing.factors import Factors
from workup.missing.joint import Joint
from workup.missing.normal import Normal
from workup.missing.scores import FEWEST_PATIENTS, NormalScores
from workup.missing.strata import Strata, starting_means, stretch_of, toward_trend
from workup.stats.kinds import Kind
from workup.stats.moments import mean_and_sd

MOST_ROWS, FACTORED_ROWS = 20_000, 4_000
"""The distribution is learned from about this many rows. More would change no prediction."""
MANY_GAPS = 40
"""In the median row. With more, the factors are several times faster."""
MOST_LEVELS = 30
"""A variable with more that is often unknown is taken as unrelated to the rest, since each level would be a gap."""
_STEPS, _EXACT_STEPS = 12, 60


@dataclass(frozen=True)
class Imputer:
    """A stack of joint distributions of one cohort's predictors and outcome.

    Levels of the outcome are strata. A quantity is one more column, the last.
    """

    with_outcome: Joint
    x: Floats
    """(columns, rows), with NaN for unknown."""
    layout: Layout
    stratum: Ints
    predictors: int
    """How many of the columns are."""

    @classmethod
    def fit(
        cls,
        x: Floats,
        y: Floats,
        kind: Kind,
        layout: Layout,
        weights: Floats,
        repeated: Floats,
        *,
        exact: bool = False,
    ) -> "Imputer":
        """`weights` is (stack, rows), and `repeated` the (stack,) rows of the average patient.

        The covariance is shrunk as if there were a few more rows in which the variables are unrelated. EM starts
        there and stops early, which shrinks most what was measured least. An `exact` fit, for Rubin's rules, is
        hardly shrunk and takes no shortcut for many levels or many gaps.
        """
        predictors, stratum = len(x), y.astype(np.intp)
        if not kind.n_levels:
            x, stratum = np.vstack([x, y]), np.zeros(len(y), np.intp)
            layout = Layout(np.append(layout.variable, -2), np.append(layout.indicator, False))
        return cls(
            _fit(x, stratum, kind.ordered, layout, weights, repeated, exact), x, layout, stratum, predictors
        )

    def joint(self, shares: Floats | None = None) -> Joint:
        """The distribution of the predictors alone; given `shares`, in a population with those of each stratum."""
        joint, scores = self.with_outcome, self.with_outcome.scores
        if shares is not None:
            joint = replace(
                joint, strata=replace(joint.strata, shares=np.broadcast_to(shares, joint.strata.shares.shape))
            )
        if self.predictors == len(self.x):
            return joint
        assert scores is not None
        tables = (
            one[:, :-1] for one in (scores.values, scores.scores, scores.centre, scores.spread, scores.cuts)
        )
        margins, strata = joint.margins, joint.strata
        return Joint(
            NormalScores(scores.numeric[:-1], *tables),
            Margins(*(one[:, :-1] for one in (margins.mean, margins.scale, margins.least, margins.greatest))),
            joint.related[:-1],
            joint.dependence.without_last(),
            replace(
                strata, means=strata.means[:, :-1], noise=strata.noise[:, :-1], stretch=strata.stretch[:, :-1]
            ),
        )

    def impute(self, seeds: Ints) -> Floats:
        """(stack, columns, rows): the predictors, with each gap drawn given the rest of its row and the outcome."""
        joint, lacking = self.with_outcome, np.flatnonzero(np.isnan(self.x.sum(0)))
        completed = np.repeat(self.x[None, : self.predictors], len(seeds), 0)
        rngs = [np.random.default_rng(seed) for seed in seeds]
        for some in blocks(len(lacking), len(seeds) * joint.lines * 8, 16 * BLOCK):
            rows = lacking[some]
            normal = np.stack([rng.standard_normal((len(rows), joint.lines)).T for rng in rngs])
            drawn = joint.draw_within(self.x[None, :, rows], self.layout, self.stratum[rows], normal)
            completed[..., rows] = drawn[:, : self.predictors]
        return completed

    def conditional_means(self) -> Floats:
        """The same with each gap at its mean given the rest of its row, whatever the outcome."""
        joint, x = self.joint(), self.x[None, : self.predictors]
        completed, lacking = np.repeat(x, len(joint.margins.mean), 0), np.flatnonzero(np.isnan(x[0].sum(0)))
        layout = self.layout.take(np.arange(len(self.x)) < self.predictors)
        for some in joint.runs(len(lacking), 64):
            found, drawn = joint.complete(x[..., lacking[some]], layout, 64)
            in_strata = drawn.reshape(*found.means.shape[:1], *drawn.shape[1:3], joint.n_strata, -1).mean(-1)
            means = np.vecdot(in_strata, joint.strata.probabilities(found.log_ratios)[:, None])
            completed[..., lacking[some]] = np.where(
                np.isnan(x[..., lacking[some]]), means, x[..., lacking[some]]
            )
        return completed


def usual_prior_rows(columns: int) -> float:
    return 2 + columns / 2


def has_many_gaps(unknown: Bools) -> bool:
    """Whether (columns, rows) are cheaper to complete through factors. The cost goes with the cube of the gaps."""
    return bool(np.median(unknown.sum(0)) > MANY_GAPS)


def _fit(
    x: Floats, stratum: Ints, ordered: bool, layout: Layout, weights: Floats, repeated: Floats, exact: bool
) -> Joint:
    unknown, terms = np.isnan(x[:, sample_rows(x.shape[-1], 1_000)]), layout.siblings.sum(1)
    apart = (terms >= MOST_LEVELS) & (terms * unknown.mean(-1) > MANY_GAPS / 4)
    related = ~apart | (exact or apart[layout.variable >= 0].all())
    factored = not exact and has_many_gaps(unknown[related])
    members = stratum[:, None] == np.arange(stratum.max() + 1)
    shares = weights @ members / weights.sum(-1, keepdims=True)
    rows = sample_strata(members, FACTORED_ROWS if factored else MOST_ROWS)
    x, weights, stratum, members = x[:, rows], weights[:, rows], stratum[rows], members[rows]

    scores = NormalScores.fit(x, weights, ~layout.indicator, stratum, FEWEST_PATIENTS * repeated)
    z = scores.forward(x[None])
    mean, sd = mean_and_sd(z, weights, gaps=bool(np.isnan(x.sum())))
    scale = np.where(sd > 0, sd, 1.0)
    z = (z[:, related] - mean[:, related, None]) / scale[:, related, None]
    means = starting_means(z, weights, stratum, repeated)
    dependence: Normal | Factors
    if factored:
        shift, dependence = Factors.fit(z - means[..., stratum], weights)
        means += shift[..., None]
    else:
        # Indicators of one variable exclude one another, however little else is known of them.
        odds = (mean / scale)[:, related]
        unrelated = -odds[:, :, None] * odds[:, None, :] * layout.take(related).siblings
        np.einsum("sii->si", unrelated)[:] = (sd[:, related] > 0) + 1e-4
        prior, steps = (1.0, _EXACT_STEPS) if exact else (usual_prior_rows(z.shape[1]), _STEPS)
        # A nearly blank row would cost more than all the rest, and tell least.
        useful = exact or np.isnan(z[0]).sum(0) <= 2 * MANY_GAPS
        means, dependence = Normal.fit(z, weights * useful, stratum, means, unrelated, prior, steps)

    centre = np.matvec(means, shares)
    means -= centre[..., None]
    mean[:, related] += centre * scale[:, related]
    patients = weights @ members / repeated[:, None]
    measured = weights @ ~np.isnan(x[related]).T / weights.sum(-1, keepdims=True)
    noise, freedom = (sd[:, related] > 0) / np.maximum(measured, 0.25), members.shape[1] - 1.0
    if ordered and not exact:
        means, freedom = toward_trend(means, patients, dependence.precision, noise)
    ends = (np.where(layout.indicator, end, far) + 0 * mean for end, far in ((0, -np.inf), (1, np.inf)))
    strata = Strata(shares, means, patients, noise * freedom, stretch_of(z, weights, stratum, repeated))
    return Joint(scores, Margins(mean, scale, *ends), related, dependence, strata)


def sample_strata(members: Bools, size: int) -> Ints | slice:
    """Evenly spaced rows, with the same allowance for each stratum, so that a rare disease keeps all its cases."""
    if len(members) <= size:
        return slice(None)
    strata = [np.flatnonzero(own) for own in members.T]
    return np.sort(np.concatenate([rows[sample_rows(len(rows), size // len(strata))] for rows in strata]))
