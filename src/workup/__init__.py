"""Workup: from a table of patients to a validated diagnostic model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workup.errors import WorkupError

if TYPE_CHECKING:
    from workup.api import (
        Check,
        Model,
        Result,
        check,
        check_rules,
        fit,
        graph_rules,
        import_rules,
        load,
        run_rules,
    )

__all__ = ["Check", "Model", "Result", "WorkupError", "check", "fit", "load"]
__all__ += ["check_rules", "graph_rules", "import_rules", "run_rules"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `workup --help` loads no numerical library.
    if name in __all__:
        return getattr(import_module("workup.api"), name)
    raise AttributeError(f"module 'workup' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
