"""Array types. Throughout the package, patients' rows run along the last axis."""

from functools import cache
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


class _InArchive:
    """Tells pydantic to put an array in the dictionary given as context, and only its key in the JSON."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def fetch(key: str, info: Any) -> Any:
            if key not in info.context:
                raise ValueError(f"the array {key} is absent")
            return info.context[key]

        def put(array: Any, info: Any) -> str:
            key = f"arrays/{len(info.context)}.npy"
            info.context[key] = array
            return key

        return core_schema.with_info_after_validator_function(
            fetch,
            core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(put, info_arg=True),
        )


Stored: TypeAlias = Annotated[NDArray[Any], _InArchive()]
"""An array that goes into the model file."""

BLOCK = 65_536
"""Numbers in a temporary array that stays in the processor's cache."""


def blocks(count: int, numbers_each: int, budget: int = BLOCK) -> list[slice]:
    """Cut `count` items into runs of about equal length that each hold about `budget` numbers."""
    runs = min(count, -(-count * max(numbers_each, 1) // budget))
    return [slice(count * run // runs, count * (run + 1) // runs) for run in range(runs)]


def of_stack(array: NDArray[Any], members: Ints | Bools | slice) -> NDArray[Any]:
    """Some members of a stack, whose first axis may be 1 because all share one value."""
    return array if len(array) == 1 else array[members]


@cache
def triangle(size: int) -> tuple[Ints, Ints, Ints]:
    """The rows and columns of a symmetric matrix's distinct entries, and each entry's place among them."""
    first, second = np.triu_indices(size)
    place = np.empty((size, size), np.intp)
    place[first, second] = place[second, first] = np.arange(len(first))
    return first, second, place
