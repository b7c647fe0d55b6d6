"""Running blocks of resamples on a Dask cluster that exists already."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from workup.errors import WorkupError
from workup.version import __version__


@contextmanager
def on_cluster(address: str, work: object) -> Iterator[None]:
    """Make joblib use the cluster. `work`, which holds the cohort, is sent to each worker once."""
    try:
        from distributed import Client
    except ImportError:
        raise WorkupError('--cluster needs Dask. Install it with: pip install ".[cluster]"') from None
    from joblib import parallel_config

    try:
        client: Any = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise WorkupError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        _check_workers(client, address)
        with parallel_config("dask", client=client, scatter=[work]):
            yield


def _check_workers(client: Any, address: str) -> None:
    """Another version could give other numbers, with no sign that it had."""
    try:
        versions = set(client.run(version, "workup").values())
    except ImportError:
        versions = {"none"}
    if versions != {__version__}:
        found = f"they have {', '.join(sorted(versions))}" if versions else "it has no workers"
        raise WorkupError(
            f"Every worker of the cluster at {address} needs Workup {__version__}, but {found}."
        )
