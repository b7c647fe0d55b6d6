"""Running blocks of resamples, here, on several processes or on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from workup.errors import WorkupError
from workup.evidence.cluster import on_cluster
from workup.progress import heard_by, tell

Answer = TypeVar("Answer")

WORTH_SHARING = 6.0
"""Seconds of work left at which starting other processes pays."""


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    """None uses every core if the work turns out to be long."""
    cluster: str | None = None
    """The address of a Dask scheduler, whose workers take the place of `jobs`."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise WorkupError(f"jobs is {self.jobs}, but must be at least 1.")

    def run(self, task: str, work: Callable[[slice], Answer], blocks: list[slice]) -> Iterator[Answer]:
        """Give each block's answer, in order."""
        tell(task, 0, blocks[-1].stop)
        for block, answer in zip(blocks, self._answers(work, blocks), strict=True):
            tell(task, block.stop, blocks[-1].stop)
            yield answer

    def _answers(self, work: Callable[[slice], Answer], blocks: list[slice]) -> Iterator[Answer]:
        left = list(blocks)
        while left and not self.cluster and (self.jobs in (None, 1) or len(blocks) == 1):
            started = perf_counter()
            yield _quietly(work, left.pop(0))
            if self.jobs is None and len(left) > 1 and (perf_counter() - started) * len(left) > WORTH_SHARING:
                break
        if left:
            from joblib import Parallel, delayed

            with on_cluster(self.cluster, work) if self.cluster else nullcontext():
                # One block to a task, so that a worker that dies takes little with it.
                parallel = Parallel(
                    -1 if self.cluster else self.jobs or -1, return_as="generator", batch_size=1
                )
                yield from parallel(delayed(_quietly)(work, block) for block in left)


def _quietly(work: Callable[[slice], Answer], block: slice) -> Answer:
    with one_thread(), heard_by(None):
        return work(block)


def one_thread() -> AbstractContextManager[object]:
    """Threads slow the many small products of a stack, and would make rounding depend on the core count."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    # Freeing one large array makes glibc keep freed memory for reuse. Otherwise it hands each temporary
    # array back to the system, and page faults take a third of a validation's time.
    np.empty(30 * 2**20, np.uint8)
    return ThreadpoolController()
