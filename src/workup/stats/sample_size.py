"""The fewest patients for developing a model, by the criteria of Riley and colleagues (BMJ 2020;368:m441).

`parameters` counts candidate coefficients, not variables. Each function gives one size for each criterion,
and the largest is the answer.
"""

import math
from bisect import bisect_left

from workup.stats.estimate import Z95

_SHRINKAGE = 0.9
_OPTIMISM = 0.05


def greatest_r2(prevalence: float) -> float:
    """The Cox-Snell R2 of a perfect model."""
    return 1 - math.exp(2 * (prevalence * math.log(prevalence) + (1 - prevalence) * math.log1p(-prevalence)))


def binary_sizes(parameters: int, prevalence: float, r2: float) -> tuple[int, ...]:
    """For shrinkage of 10% at most, little optimism in R2, and the overall risk to within 5 points.

    `r2` is the Cox-Snell R2 that the model is expected to reach.
    """

    def for_shrinkage(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log1p(-r2 / shrinkage)))

    return (
        for_shrinkage(_SHRINKAGE),
        for_shrinkage(r2 / (r2 + _OPTIMISM * greatest_r2(prevalence))),
        math.ceil((1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)),
    )


def continuous_sizes(parameters: int, r2: float, variation: float) -> tuple[int, ...]:
    """For shrinkage of 10% at most, little optimism in R2, and the residual SD and the mean to within 10%.

    `r2` is the expected adjusted R2, and `variation` the outcome's SD divided by its mean.
    """

    def shrinks_little(n: int) -> bool:
        apparent = (r2 * (n - parameters - 1) + parameters) / (n - 1)
        return 1 + (parameters - 2) / (n * math.log1p(-apparent)) >= _SHRINKAGE

    def mean_is_precise(n: int) -> bool:
        # Student's t by its expansion, good to five places at the 233 degrees of freedom or more here.
        freedom = n - parameters - 1
        t = Z95 + (Z95**3 + Z95) / (4 * freedom) + (5 * Z95**5 + 16 * Z95**3 + 3 * Z95) / (96 * freedom**2)
        return t * variation * math.sqrt((1 - r2) / n) <= 0.1

    every = range(2**31 - 1)
    sizes = (
        bisect_left(every, True, parameters + 2, key=shrinks_little),
        math.ceil(round(1 + parameters * (1 - r2) / _OPTIMISM, 9)),
        234 + parameters,
    )
    return (*sizes, bisect_left(every, True, max(sizes), key=mean_is_precise))
