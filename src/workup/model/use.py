"""How a model is meant to be used: for whom, at what thresholds, and with which tests at what price."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from workup.arrays import Bools, Floats
from workup.errors import WorkupError
from workup.study.settings import Study
from workup.study.variables import Outcome, Variable
from workup.tables.names import find_all, listed


@dataclass(frozen=True)
class Test:
    """A procedure, bought once, that gives one or more columns."""

    name: str
    columns: tuple[str, ...]
    cost: float | None
    """Its own price, without what it shares; None if the study has no prices."""
    shares: tuple[str, ...] = ()
    pinned: bool = False

    @property
    def price(self) -> float:
        """Where there are no prices, tests are counted."""
        return 1.0 if self.cost is None else self.cost


@dataclass(frozen=True)
class Use:
    tests: tuple[Test, ...]
    """Every predictor is in exactly one."""
    shared_costs: dict[str, float]
    population: str = ""
    setting: str = ""
    reference_standard: str = ""
    required: tuple[str, ...] = ()
    rule_out: float | None = None
    treat: float | None = None
    unlikely: float = 0.04

    @property
    def priced(self) -> bool:
        return self.tests[0].cost is not None

    @property
    def thresholds(self) -> list[float]:
        return sorted({threshold for threshold in (self.rule_out, self.treat) if threshold is not None})

    def price(self, tests: Iterable[Test], paid: Collection[str] = ()) -> float:
        """Of these tests together, less the shared costs that are `paid`; their number, if the study has no prices."""
        chosen = list(tests)
        shared = sorted({name for test in chosen for name in test.shares if name not in paid})
        own = sum(test.price for test in chosen)
        return round(own + sum(self.shared_costs[name] for name in shared), 6)

    def added_prices(self, done: Bools) -> Floats:
        """(tests, cases): what each test would add to the price of the (tests, cases) that are done."""
        prices = np.array([[test.price] for test in self.tests]) * np.ones(done.shape)
        for name, cost in self.shared_costs.items():
            needs = np.array([name in test.shares for test in self.tests])
            prices += cost * np.outer(needs, done[needs].sum(0) == 0)
        return prices


def use_of(
    study: Study, variables: tuple[Variable, ...], outcome: Outcome, set_aside: Collection[str] = ()
) -> Use:
    names = [variable.name for variable in variables]

    def predictors(given: tuple[str, ...], place: str) -> tuple[str, ...]:
        found = find_all(given, {*names, *set_aside}, f"{place}: there is no predictor")
        return tuple(name for name in dict.fromkeys(found) if name in names)

    required, tests, owners = predictors(study.required, "required"), [], dict[str, str]()
    for name, said in study.tests.items():
        columns = predictors(said.columns or (name,), f"[tests.{name}]")
        for column in columns:
            if owners.setdefault(column, name) != name:
                raise WorkupError(
                    f"The column {column!r} is in two tests, {owners[column]!r} and {name!r}. Keep one."
                )
        for share in set(said.shares) - set(study.shared_costs):
            raise WorkupError(
                f"[tests.{name}] shares {share!r}, which is not under [shared_costs]. Add its price."
            )
        tests += [Test(name, columns, said.cost, said.shares, said.pinned)] * bool(columns)
    tests += [Test(name, (name,), None) for name in names if name not in owners]
    if len({test.name for test in tests}) < len(tests):
        raise WorkupError(
            "A test has the name of a column that is not in it. Rename the test, or add the column."
        )
    unpriced = [test.name for test in tests if test.cost is None]
    if unpriced and (len(unpriced) < len(tests) or any(test.shares for test in tests)):
        raise WorkupError(
            f"Some tests have a cost, but not {listed(unpriced)}. Give each a [tests] entry; 0 is free."
        )
    if study.rule_out is not None and study.treat is not None and study.rule_out > study.treat:
        raise WorkupError(f"rule_out ({study.rule_out}) is above treat ({study.treat}). Swap them.")
    for threshold in (study.rule_out, study.treat):
        if outcome.levels and threshold is not None and not 0 < threshold < 1:
            raise WorkupError(f"The threshold {threshold:g} is not a risk. Write 10% as 0.1.")
    tests = [replace(test, pinned=test.pinned or bool({*test.columns} & {*required})) for test in tests]
    about = study.population, study.setting, study.reference_standard
    return Use(
        tuple(tests), study.shared_costs, *about, required, study.rule_out, study.treat, study.unlikely
    )
