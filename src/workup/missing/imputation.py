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
from workup.missing.signs import Signs
from workup.missing.strata import (
    Strata,
    starting_means,
    stretch_of,
    toward_trend,
    variance_within,
    within_strata,
)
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
    weights: Floats
    """(stack, rows): of the rows that the distributions were learned from."""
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
        joint, rows = _fit(x, stratum, kind.ordered, layout, weights, repeated, exact)
        used = np.zeros(weights.shape)
        used[:, rows] = weights[:, rows]
        return cls(joint, x, layout, stratum, used, predictors)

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
        margins, strata = joint.margins, joint.strata
        return Joint(
            scores.without_last(),
            Margins(*(one[:, :-1] for one in (margins.mean, margins.scale, margins.least, margins.greatest))),
            joint.related[:-1],
            joint.dependence.without_last(),
            replace(
                strata, means=strata.means[:, :-1], noise=strata.noise[:, :-1], stretch=strata.stretch[:, :-1]
            ),
        )

    def impute(self, seeds: Ints) -> Floats:
        """(stack, columns, rows): the predictors, with each gap drawn given the rest of its row and the outcome."""
        joint, incomplete = self.with_outcome, np.isnan(self.x.sum(0))
        completed = np.repeat(self.x[None, : self.predictors], len(seeds), 0)
        # A stream of its own, or the draws would repeat the values of a table simulated from the same seed.
        rngs = [np.random.default_rng([seed, 271_828]) for seed in seeds]
        # Every row has its own random numbers, so its draws do not depend on which others have gaps.
        for some in blocks(len(incomplete), len(seeds) * joint.lines * 4, 16 * BLOCK):
            normal = np.stack([rng.standard_normal((some.stop - some.start, joint.lines)).T for rng in rngs])
            if (rows := some.start + np.flatnonzero(incomplete[some])).size:
                x, stratum = self.x[None, :, rows], self.stratum[rows]
                drawn = joint.draw_within(x, self.layout, stratum, normal[..., incomplete[some]])
                completed[..., rows] = drawn[:, : self.predictors]
        self._take_from_donors(
            completed, np.stack([rng.uniform(1e-9, 1 - 1e-9, len(incomplete)) for rng in rngs])
        )
        return completed

    def _take_from_donors(self, completed: Floats, uniform: Floats) -> None:
        """Replace each drawn bin's mean by a real value in that bin, as a hot deck does, by (stack, rows) numbers.

        A learner that can bend would recognise the means, and so learn who was not tested.
        """
        scores, unknown = self.with_outcome.scores, np.isnan(self.x)
        assert scores is not None
        for column in np.flatnonzero(scores.numeric & unknown.any(1)).tolist():
            gaps, values = np.flatnonzero(unknown[column]), self.x[column]
            donors = np.argsort(values)[: len(values) - len(gaps)]
            running = self.weights[:, donors].cumsum(-1)
            for member in np.flatnonzero(running.any(-1)).tolist():
                own = completed[member, column]
                ranks = scores.ranks_within(
                    member, column, own[gaps], uniform[member].take(gaps + column, mode="wrap")
                )
                own[gaps] = values[donors[running[member].searchsorted(ranks * running[member, -1])]]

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
) -> tuple[Joint, Ints | slice]:
    """With the rows that it was learned from."""
    unknown, terms = np.isnan(x[:, sample_rows(x.shape[-1], 1_000)]), layout.siblings.sum(1)
    apart = (terms >= MOST_LEVELS) & (terms * unknown.mean(-1) > MANY_GAPS / 4)
    related = ~apart | (exact or apart[layout.variable >= 0].all())
    factored = not exact and has_many_gaps(unknown[related])
    members = stratum[:, None] == np.arange(stratum.max() + 1)
    shares = weights @ members / weights.sum(-1, keepdims=True)
    rows = sample_strata(members, FACTORED_ROWS if factored else MOST_ROWS)
    shares_of_levels = mean_and_sd(x[None, ~related], weights, gaps=True)[0] if not related.all() else 0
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
        # EM forgets its start only as fast as a column is measured, and a strong test varies far less within strata.
        within = np.sqrt(variance_within(z, weights, stratum, repeated))
        start = unrelated * within[:, :, None] * within[:, None, :]
        prior, steps = (1.0, _EXACT_STEPS) if exact else (usual_prior_rows(z.shape[1]), _STEPS)
        # A nearly blank row would cost more than all the rest, and tell least.
        useful = exact or np.isnan(z[0]).sum(0) <= 2 * MANY_GAPS
        means, dependence = Normal.fit(z, weights * useful, stratum, (means, start), unrelated, prior, steps)

    centre = np.matvec(means, shares)
    means -= centre[..., None]
    mean[:, related] += centre * scale[:, related]
    mean[:, ~related] = shares_of_levels
    patients = weights @ members / repeated[:, None]
    measured = weights @ ~np.isnan(x[related]).T / weights.sum(-1, keepdims=True)
    noise, freedom = (sd[:, related] > 0) / np.maximum(measured, 0.25), members.shape[1] - 1.0
    if ordered and not exact:
        means, freedom = toward_trend(means, patients, dependence.precision, noise)
    ends = (np.where(layout.indicator, end, far) + 0 * mean for end, far in ((0, -np.inf), (1, np.inf)))
    strata = Strata(shares, means, patients, noise * freedom, stretch_of(z, weights, stratum, repeated))
    if members.shape[1] > 1 and layout.indicator[related].any():
        own = mean[:, related], scale[:, related]
        in_strata = own[0][..., None] + own[1][..., None] * means
        tested = within_strata(z, weights, stratum)[0] / repeated[:, None, None]
        signs = Signs.of(
            layout.take(related),
            dependence.precision,
            strata.contrasts,
            strata.stretch,
            in_strata,
            own,
            tested,
        )
        strata = replace(strata, signs=signs)
    return Joint(scores, Margins(mean, scale, *ends), related, dependence, strata), rows


def sample_strata(members: Bools, size: int) -> Ints | slice:
    """Evenly spaced rows, with the same allowance for each stratum, so that a rare disease keeps all its cases."""
    if len(members) <= size:
        return slice(None)
    strata = [np.flatnonzero(own) for own in members.T]
    return np.sort(np.concatenate([rows[sample_rows(len(rows), size // len(strata))] for rows in strata]))
