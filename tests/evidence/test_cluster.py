import os
import signal

import pytest
from distributed import Client, LocalCluster

import workup
from tests.cohorts import patients

FLAGS = {"outcome": "y", "model": "trees", "folds": 4, "resamples": 8}


def test_a_cluster_gives_the_same_numbers_even_if_a_worker_is_killed():
    table = patients(gaps=0.1)[0]
    here = workup.fit(table, jobs=1, **FLAGS).to_dict()
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as client:
        address, doomed = cluster.scheduler_address, [*client.run(os.getpid).values()][:1]

        def kill_one(task, done, total):
            if 0 < done < total and doomed:
                os.kill(doomed.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

        flags = FLAGS | {"model": "regression"}
        assert (
            workup.panel(table, cluster=address, **flags).to_dict() == workup.panel(table, **flags).to_dict()
        )
        assert workup.fit(table, cluster=address, progress=kill_one, **FLAGS).to_dict() == here
        assert not doomed


def test_a_cluster_without_workers_is_refused():
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(workup.WorkupError, match="no workers"),
    ):
        workup.fit(patients()[0], outcome="y", model="regression", cluster=cluster.scheduler_address)
