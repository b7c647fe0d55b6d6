"""100 networks on resamples of Pima against scikit-learn's MLPClassifier: same size, batches and epochs."""

import os

os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1"))

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import workup
from benchmarks.regression_speed import example_table
from benchmarks.timing import at_least, print_header, print_row

NETWORKS, UNITS, EPOCHS, BATCH, RATE = 100, 16, 200, 200, 0.001

if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    with TemporaryDirectory() as folder:
        table = example_table("diabetes", "diabetes", Path(folder))
    model = {"name": "network", "units": UNITS, "epochs": EPOCHS, "batch": BATCH, "learning_rate": RATE}
    model |= {"networks": 1, "early_stopping": False, "penalty": 0}
    started = process_time()
    result = workup.fit(table, outcome="y", model=model, validation="bootstrap", resamples=NETWORKS, jobs=1)
    ours, started = process_time() - started, process_time()
    x, y, rng, aucs = table.drop(columns="y").to_numpy(), table["y"].to_numpy(), np.random.default_rng(0), []
    for _ in range(NETWORKS):
        drawn = rng.integers(len(y), size=len(y))
        left_out = np.setdiff1d(np.arange(len(y)), drawn)
        network = MLPClassifier(
            (UNITS,), batch_size=BATCH, learning_rate_init=RATE, max_iter=EPOCHS, n_iter_no_change=EPOCHS
        )
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), network).fit(x[drawn], y[drawn])
        aucs.append(roc_auc_score(y[left_out], pipeline.predict_proba(x[left_out])[:, 1]))
    theirs = process_time() - started
    print_header("Workup", "`MLPClassifier`", "It takes", "Target", "Out-of-bag AUC, ours and theirs")
    both = f"{result.metrics['auc'].estimate:.3f}, {np.mean(aucs):.3f}"
    print_row(f"{ours:.1f} s", f"{theirs:.1f} s", *at_least(theirs / ours, 10), both)
