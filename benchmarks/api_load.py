"""The JSON API and CDS Hooks under load on loopback, against a bare Flask endpoint.

Workup checks a token and writes its audit line to the disk before it answers. Flask does neither; it is served by
the same waitress with as many threads, and its Pipeline imputes, scales and one-hot encodes a one-row DataFrame.
Twenty callers, in this process, send the heart example's patients without a pause. The two take turns.

    python -m benchmarks.api_load
"""

import csv
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from types import SimpleNamespace

import psutil

from benchmarks.timing import marked, print_header, print_row
from tests.web.record_system import ISSUER, PAIN, PUBLIC, amount, observation, patient_view, signed
from tests.web.running import Server, Visitor, until

CALLERS, TURNS, TURN, SPELL = 20, 3, 2, 5
HEART = files("workup.examples") / "heart" / "heart.csv"
WORDS = ["sex", "cp", "restecg", "slope", "thal"]


def patients():
    return [
        {
            name: (text if name in WORDS else float(text)) if text else None
            for name, text in row.items()
            if name != "disease"
        }
        for row in csv.DictReader(HEART.read_text().splitlines())
    ]


def serve_flask():
    import pandas as pd
    from flask import Flask, request
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from waitress.server import create_server

    table = pd.DataFrame(patients())
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), [name for name in table if name not in WORDS]),
        (OneHotEncoder(handle_unknown="ignore"), WORDS),
    )
    pipeline = make_pipeline(columns, LogisticRegression()).fit(table, pd.read_csv(HEART)["disease"])
    app = Flask(__name__)

    @app.post("/predict")
    def predict():
        return {"risk": pipeline.predict_proba(pd.DataFrame([request.json["patient"]]))[0, 1]}

    server = create_server(app, host="127.0.0.1", port=0, threads=8)
    print(server.effective_port, flush=True)
    server.run()


@contextmanager
def flask_server():
    command = [sys.executable, "-m", "benchmarks.api_load", "flask"]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=one_thread
    ) as process:
        try:
            yield SimpleNamespace(process=process, port=int(process.stdout.readline()))
        finally:
            process.kill()


def spell(server, path, bodies, token, seconds):
    """Each call's time in ms, the calls a second, and the server's processor time for each. A refusal stops it."""
    bodies = cycle([json.dumps(body).encode() for body in bodies])
    process = psutil.Process(server.process.pid)
    spent, started = sum(process.cpu_times()[:2]), time.perf_counter()

    def caller(_):
        times = []
        with closing(HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
            while time.perf_counter() < started + seconds:
                headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token()}"}
                sent = time.perf_counter()
                connection.request("POST", path, next(bodies), headers)
                response = connection.getresponse()
                content = response.read()
                times.append(1000 * (time.perf_counter() - sent))
                assert response.status == 200 and b"Needed first" not in content, content
        return times

    with ThreadPoolExecutor(CALLERS) as pool:
        times = [taken for own in pool.map(caller, range(CALLERS)) for taken in own]
    rate = len(times) / (time.perf_counter() - started)
    return times, rate, 1000 * (sum(process.cpu_times()[:2]) - spent) / len(times)


def sync_time(folder):
    times = []
    with Path(folder, "sync").open("wb", buffering=0) as file:
        for _ in range(200):
            file.write(bytes(4096))
            started = time.perf_counter()
            os.fsync(file.fileno())
            times.append(1000 * (time.perf_counter() - started))
    return median(times)


def show(name, spells, *, flask_rate=None, most_ms=None):
    each_spell, rates, costs = zip(*spells, strict=True)
    times = [taken for own in each_spell for taken in own]
    rate, slow = median(rates), quantiles(times, n=100, method="inclusive")[-1]
    shown, target = f"{rate:.0f}", f"99th percentile under {most_ms} ms" if most_ms else ""
    if flask_rate:
        shown, target = (
            marked(f"{shown} ({rate / flask_rate:.1f}×)", rate < 2 * flask_rate),
            "2× Flask's rate",
        )
    slowest = marked(f"{slow:.0f}", bool(most_ms) and slow >= most_ms)
    print_row(name, shown, f"{median(times):.0f}", slowest, f"{median(costs):.1f}", target)
    return rate


def prepare(server):
    """Versions 1 and 2 are a regression with and without the example's rules, and 3 is the default model."""
    admin = Visitor(server).become_administrator(server).make_heart_live()
    for choices in ({"model": "regression"}, {"model": "auto", "rules": "on"}):
        admin.ask("/studies/1/fit/", choices | {"validation": "holdout"})
        until(lambda: admin.ask("/studies/1/progress/").headers["HX-Refresh"])
    admin.ask("/hooks/", {"name": "Records", "issuer": ISSUER, "keys": json.dumps(PUBLIC)})
    codes = {"cp-codes": PAIN, "chol-codes": "2093-3", "trestbps-codes": "8480-6"}
    assert admin.ask("/hooks/1/", {f"{name}-days": 90 for name in patients()[0]} | codes).status == 302
    return admin, admin.new_token()


def main():
    plain = [{"patient": patient} for patient in patients()]
    early = [
        {name: patient[name] for name in ("age", "sex", "cp", "trestbps", "chol")} for patient in patients()
    ]
    advised = [{"patient": patient, "reasons": True, "next_tests": True} for patient in early]
    views = [
        patient_view(
            observation("2093-3", **amount(one["chol"], "mg/dL")),
            observation("8480-6", **amount(one["trestbps"], "mm[Hg]")),
        )
        for one in early
    ]
    with (
        tempfile.TemporaryDirectory() as scratch,
        flask_server() as flask,
        Server(Path(scratch, "data")) as server,
    ):
        admin, secret = prepare(server)
        print_header(
            "One patient", "Calls a second", "Median ms", "99th percentile", "Server's CPU ms", "Target"
        )
        counts = []

        def ours(bodies, seconds, path="/api/v1/models/1/predict", token=lambda: secret):
            timed = spell(server, path, bodies, token, seconds)
            counts.append(len(timed[0]))
            return timed

        def theirs(seconds):
            return spell(flask, "/predict", plain, str, seconds)

        def approve(version):
            admin.ask("/studies/1/models/approve/", {"version": version, "live": version - 1})
            assert f"Version {version} is live" in admin.ask("/studies/1/models/").text
            ours(advised, 0.1)

        ours(plain, 0.1), theirs(0.1)
        with_rules = ours(plain, TURN)
        approve(2)
        own, others = zip(*[(ours(plain, TURN), theirs(TURN)) for _ in range(TURNS)], strict=True)
        show("Regression", own, flask_rate=show("Flask and scikit-learn", others))
        show("Regression with the example's rules", [with_rules])
        approve(3)
        show("Default model", [ours(plain, TURN)], most_ms=500)
        show("Default model, with reasons and next tests", [ours(advised, SPELL)], most_ms=500)
        path = "/cds-services/model-1"
        cards = ours(views, SPELL, path, lambda: signed(server.address + path))
        show("Default model, as a CDS Hooks card", [cards], most_ms=500)
        # What was acknowledged must be there after a crash.
        server.process.kill()
        server.process.wait()
        with closing(sqlite3.connect(server.folder / "workup.sqlite3")) as database:
            actions = "'asked for a prediction', 'answered a CDS Hooks call'"
            (logged,) = database.execute(
                f"SELECT count(*) FROM web_event WHERE action IN ({actions})"
            ).fetchone()
        print_header(
            "Calls acknowledged", "In the audit log after `kill -9`", "A sync to the disk, ms", "Target"
        )
        kept = marked(f"{logged:,}", logged != sum(counts))
        print_row(f"{sum(counts):,}", kept, f"{sync_time(scratch):.2f}", "All")


if __name__ == "__main__":
    serve_flask() if sys.argv[1:] == ["flask"] else main()
