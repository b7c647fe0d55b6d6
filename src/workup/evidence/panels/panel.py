"""A good set of tests at each price, with the search repeated inside validation."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workup.arrays import Bools, Floats, Ints, blocks
from workup.errors import WorkupError
from workup.evidence.metric import Interval, interval_of
from workup.evidence.panels.search import (
    KEPT_VARIANCE,
    Components,
    Search,
    skill_by_budget,
    within_budget,
)
from workup.evidence.panels.strategy import followed_rows, strategy_block
from workup.evidence.resampling import Splits
from workup.evidence.workers import Workers
from workup.model.procedure import Procedure
from workup.model.use import Use
from workup.progress import tell
from workup.stats.estimate import Estimate
from workup.stats.scoring import Scoring

MOST_PRICES = 14
MOST_TESTS = 500
Panel = tuple[int, ...]


@dataclass(frozen=True)
class Point:
    """A way of choosing tests, and how it did on held-out patients."""

    cost: float
    """Of the tests listed; for the stepwise strategy, the mean."""
    tests: tuple[str, ...]
    """What it chooses when given all the patients."""
    metrics: dict[str, Interval]
    loss_of_skill: Interval
    """The AUC or R2 with all tests, less its own; paired."""
    chosen: dict[str, float]
    """The share of resamples in which it chose each test."""


@dataclass(frozen=True)
class Pca:
    terms: tuple[str, ...]
    eigenvalues: list[float]
    cumulative_share: list[float]
    loadings: list[list[float]]
    """(terms, components kept)"""
    weights: dict[str, float]
    key_tests: tuple[str, ...]
    """The best-ranked tests, up to 85% of the total weight."""


@dataclass(frozen=True)
class Panels:
    priced: bool
    margin: float
    stepwise: tuple[Point, ...]
    by_pca: tuple[Point, ...]
    recommended: Point
    """Its figures allow for choosing the price too: each resample chose its own, from its own rows."""
    strategy: Point | None
    pca: Pca
    failed: int
    """Resamples that lacked a level of the outcome. A fit that fails counts as one with no information."""


def choose_panels(
    procedure: Procedure, splits: Splits, use: Use, threshold: float, margin: float, workers: Workers
) -> tuple[Panels, Scoring]:
    """The panels, and the recommended one's held-out predictions."""
    if len(use.tests) > MOST_TESTS:
        raise WorkupError(
            f"There are {len(use.tests):,} tests, and a panel can be chosen from {MOST_TESTS}. Group or ignore some."
        )
    assert splits.folds is not None
    cohort, kind, tests = procedure.cohort, procedure.kind, use.tests
    gives = np.array([[one.name in test.columns for one in cohort.variables] for test in tests])
    columns = gives[:, procedure.encoding.layout.variable]
    numbers, weights, seeds = splits.draw(procedure, slice(0, splits.resamples))
    if 2 * len(numbers) < splits.resamples:
        raise WorkupError(
            "Most resamples lack a level of the outcome, so no panel can be validated. Use --validation cv."
        )
    searched = replace(procedure, impute="mean")
    tell("Searching")
    everyone = searched.pose(np.ones((1, len(cohort.y))), seeds[:1])[1]
    components = Components.of(everyone)
    first = Search(everyone, use, gives).order(), components.order(use, columns)
    search = partial(_search, searched, use, gives, weights, seeds, _budgets(first[0][0], use))
    *found, inside = zip(
        *workers.run("Searching", search, blocks(len(weights), procedure.x.size, 300_000)), strict=True
    )
    # For each way of ranking, the order on all the patients and then in each resample.
    orders = [np.concatenate([whole, *each]) for whole, each in zip(first, found, strict=True)]
    plans = [
        [[within_budget(order, use, budget) for order in way] for budget in _budgets(way[0], use)]
        for way in orders
    ]
    wanted: dict[Panel, set[int]] = {}
    for index, panel in (pair for way in plans for plan in way for pair in enumerate(plan[1:])):
        wanted.setdefault(panel, set()).add(index)
    jobs = [(panel, np.array(sorted(indices))) for panel, indices in wanted.items()]
    answers = workers.run(
        "Validating", partial(_refit, procedure, gives, weights, seeds, jobs), blocks(len(jobs), 1, 4)
    )
    held_out = {key: value for answer in answers for key, value in answer.items()}
    repeat, scored = numbers // splits.per_repeat, np.zeros(splits.folds.shape)
    np.add.at(scored, repeat, weights == 0)
    blank = Scoring(
        np.repeat(procedure.baseline, len(scored), 0),
        cohort.y,
        procedure.as_population(scored),
        threshold,
        splits.folds,
        strata=splits.strata,
        widening=splits.widening,
    )

    def scoring_of(panels: list[Panel]) -> Scoring:
        predictions = blank.predictions.copy()
        for index, panel in enumerate(panels):
            predictions[repeat[index]][:, weights[index] == 0] = held_out[panel, index]
        return replace(blank, predictions=predictions, ranked={})

    tell("Scoring")
    with_all = scoring_of(plans[0][-1][1:])
    full = kind.metrics(with_all)[kind.skill_name]

    def point(scoring: Scoring, plan: list[Panel]) -> Point:
        chosen = {
            test.name: float(np.mean([index in panel for panel in plan[1:]]))
            for index, test in enumerate(tests)
        }
        own = [tests[index] for index in plan[0]]
        return _point(procedure, scoring, full, use.price(own), tuple(test.name for test in own), chosen)

    scorings = [[scoring_of(plan[1:]) for plan in way] for way in plans]
    stepwise, by_pca = (tuple(map(point, *way)) for way in zip(scorings, plans, strict=True))
    skills = np.column_stack(
        [np.array([one.metrics[kind.skill_name].estimate for one in stepwise], float), *inside]
    )
    cheapest = np.where(np.isfinite(skills[-1]), (skills >= skills[-1] - margin).argmax(0), len(skills) - 1)
    plan = [plans[0][price][index] for index, price in enumerate(cheapest)]
    recommended = scoring_of(plan[1:])
    strategy = _strategy(procedure, splits, use, with_all, workers) if use.thresholds else None
    pca = _describe(components, procedure, use, columns)
    return Panels(
        use.priced,
        margin,
        stepwise,
        by_pca,
        point(recommended, plan),
        strategy,
        pca,
        splits.resamples - len(numbers),
    ), recommended


def _budgets(order: Ints, use: Use) -> list[float]:
    """The prices along an order: all the early ones, where performance climbs, and then fewer."""
    first = max(sum(test.pinned for test in use.tests), 1)
    counts = np.arange(first, len(order) + 1)
    if len(counts) > MOST_PRICES:
        counts = counts[np.round(np.geomspace(1, len(counts), MOST_PRICES + 3)).astype(np.intp) - 1]
    return sorted({use.price(use.tests[index] for index in order[:count]) for count in counts})


def _search(
    procedure: Procedure,
    use: Use,
    gives: Bools,
    weights: Floats,
    seeds: Ints,
    budgets: list[float],
    block: slice,
) -> tuple[Ints, Ints, Floats]:
    """For a block of resamples: the stepwise order, the order by components, and the skill at each price."""
    problems = procedure.pose(weights[block], seeds[block])[1]
    by_components = Components.of(problems).order(use, gives[:, problems.layout.variable])
    return (
        Search(problems, use, gives).order(),
        by_components,
        skill_by_budget(problems, use, gives, budgets),
    )


def _refit(
    procedure: Procedure,
    gives: Bools,
    weights: Floats,
    seeds: Ints,
    jobs: list[tuple[Panel, Ints]],
    block: slice,
) -> dict[tuple[Panel, int], Floats]:
    answers: dict[tuple[Panel, int], Floats] = {}
    for panel, wanted in jobs[block]:
        reduced = procedure.with_variables(np.flatnonzero(gives[list(panel)].sum(0)))
        for some in blocks(len(wanted), procedure.x.size, 2_000_000):
            indices = wanted[some]
            held, predictions = weights[indices] == 0, np.repeat(procedure.baseline, len(indices), 0)
            if panel:
                models, fit = reduced.fit(weights[indices], seeds[indices])
                predictions[~fit.failed] = reduced.predict(models, held)[~fit.failed, : predictions.shape[1]]
            answers |= {
                (panel, index): one[:, rows]
                for index, one, rows in zip(indices.tolist(), predictions, held, strict=True)
            }
    return answers


def _point(
    procedure: Procedure,
    scoring: Scoring,
    full: Estimate,
    cost: float,
    tests: tuple[str, ...],
    chosen: dict[str, float],
) -> Point:
    estimates, patients = procedure.kind.metrics(scoring), procedure.cohort.patients
    metrics = {
        name: interval_of(estimate, patients, scoring.widening) for name, estimate in estimates.items()
    }
    return Point(
        cost,
        tests,
        metrics,
        interval_of(full - estimates[procedure.kind.skill_name], patients, scoring.widening),
        chosen,
    )


def _strategy(procedure: Procedure, splits: Splits, use: Use, with_all: Scoring, workers: Workers) -> Point:
    counted = procedure.as_population(np.sign(with_all.weights) * followed_rows(procedure, use))
    # Where a fit fails, no test is bought and nothing is learned.
    predictions, costs = np.repeat(procedure.baseline, len(counted), 0), np.zeros(counted.shape)
    with_all, runs = (
        replace(with_all, weights=counted),
        blocks(splits.resamples, len(procedure.cohort.y), 1_000),
    )
    for answers in workers.run(
        "Ordering one test at a time", partial(strategy_block, procedure, splits, use), runs
    ):
        for number, rows, predicted, spent in answers:
            repeat = number // splits.per_repeat
            predictions[repeat][:, rows], costs[repeat, rows] = predicted, spent
    full, cost = (
        procedure.kind.metrics(with_all)[procedure.kind.skill_name],
        np.average(costs, weights=counted),
    )
    return _point(procedure, replace(with_all, predictions=predictions, ranked={}), full, float(cost), (), {})


def _describe(components: Components, procedure: Procedure, use: Use, columns: Bools) -> Pca:
    weights = components.weights(columns)[0]
    order, shares = np.argsort(-weights, kind="stable"), weights / weights.sum()
    key = order[shares[order].cumsum() - shares[order] < KEPT_VARIANCE]
    return Pca(
        tuple(procedure.encoding.names),
        components.eigenvalues[0].tolist(),
        components.shares[0].cumsum().tolist(),
        components.loadings[0][:, components.kept[0]].tolist(),
        {use.tests[index].name: float(shares[index]) for index in order},
        tuple(use.tests[index].name for index in key),
    )
