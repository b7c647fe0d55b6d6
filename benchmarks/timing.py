"""Timing two programs side by side."""

from collections.abc import Callable
from statistics import median
from time import perf_counter


def seconds(work: Callable[[], object], calls: int = 1) -> float:
    started = perf_counter()
    for _ in range(calls):
        work()
    return (perf_counter() - started) / calls


def medians(works: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Take turns, so that a slow spell of the machine falls on all alike."""
    times = [{name: work() for name, work in works.items()} for _ in range(rounds)]
    return {name: median(one[name] for one in times) for name in works}


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def marked(text: str, missed: bool) -> str:
    return f"**{text}**" if missed else text


def at_least(ratio: float, target: float) -> tuple[str, str]:
    """The cells of a ratio of speeds and its target."""
    return marked(f"{ratio:.{2 if ratio < 3 else 1}f}x", ratio < target), f"{target:g}x"
