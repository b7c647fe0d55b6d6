"""Workup: from a table of patients to a validated diagnostic model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workup.errors import WorkupError
from workup.version import __version__ as __version__

if TYPE_CHECKING:
    from workup.api import (
        Check,
        Model,
        Result,
        check,
        check_rules,
        extract_rules,
        fit,
        graph_rules,
        import_rules,
        load,
        panel,
        run_rules,
        update,
        validate,
    )

__all__ = ["Check", "Model", "Result", "WorkupError", "check", "fit", "load", "panel", "update", "validate"]
__all__ += ["check_rules", "extract_rules", "graph_rules", "import_rules", "run_rules"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `workup --help` loads no numerical library.
    if name in __all__:
        return getattr(import_module("workup.api"), name)
    raise AttributeError(f"module 'workup' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
