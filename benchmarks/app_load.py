"""Pages under load: 20 clinicians, 100,000 stored assessments and a fit, against an empty, idle server.

Each clinician signs in separately and goes round: the list of patients, an empty form, three results as values
are typed, a save, and the saved patient. Between requests they pause for a random time, a second on average,
which is far brisker than a ward. A last spell has no pauses, to find what the server can bear.

    python -m benchmarks.app_load
"""

import random
import sqlite3
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from uuid import uuid4

from tests.web.running import Server, Visitor, until

CLINICIANS, STORED, PAUSE = 20, 100_000, 1.0
TYPED = {"v:age": 58, "v:sex": "male", "v:cp": "asymptomatic", "version": 1}


def round_of(visitor):
    """Each request's name and response."""
    yield "list", visitor.ask("/patients/")
    yield "form", visitor.ask("/diagnose/1/")
    values = dict(TYPED)
    for name, low, high in (("trestbps", 100, 180), ("chol", 150, 350), ("thalach", 90, 190)):
        values[f"v:{name}"] = random.randint(low, high)
        yield "result", visitor.ask("/diagnose/1/result/", values)
    saved = visitor.save(uuid4().hex)
    yield "save", saved
    yield "saved patient", visitor.ask(saved.headers.get("Location", "/missing/"))


def work(visitor, seconds, pause):
    timed, end = [], time.perf_counter() + seconds
    while True:
        requests = round_of(visitor)
        for _ in range(7):
            time.sleep(min(random.expovariate(1 / pause), 4 * pause) if pause else 0)
            if (started := time.perf_counter()) > end:
                return timed
            name, response = next(requests)
            good = response.status == (302 if name == "save" else 200)
            timed.append((name, time.perf_counter() - started, good))


def spell(visitors, seconds, pause):
    times, errors = defaultdict(list), 0
    with ThreadPoolExecutor(len(visitors)) as pool:
        for timed in pool.map(lambda visitor: work(visitor, seconds, pause), visitors):
            for name, taken, good in timed:
                times[name].append(1000 * taken)
                errors += not good
    count = sum(map(len, times.values()))
    print(f"  {count:,} requests, {count / seconds:.0f} a second, {errors} errors")
    return times


def idle_times(visitor):
    """With a pause here too, since a processor that has just been idle is slower."""
    times = defaultdict(list)
    for name, path in [("list", "/patients/"), ("form", "/diagnose/1/")] * 50:
        time.sleep(0.05)
        started = time.perf_counter()
        assert visitor.ask(path).status == 200
        times[name].append(1000 * (time.perf_counter() - started))
    return times


def fill(database):
    """Copies of one saved patient, each with an assessment and a line in the audit log."""
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {STORED})"
    for table, own in (
        (
            "web_case",
            {"id": "i", "reference": "'MRN-' || i", "reference_key": "'mrn-' || i", "latest_id": "i"},
        ),
        ("web_assessment", {"id": "i", "case_id": "i"}),
        ("web_event", {"id": "NULL", "case_id": "i"}),
    ):
        names = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
        cells = ", ".join(own.get(name, f'"{name}"') for name in names)
        last = f"(SELECT * FROM {table} ORDER BY id DESC LIMIT 1)"
        database.execute(f"{numbers} INSERT INTO {table} SELECT {cells} FROM n, {last}")
    database.commit()


def main():
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch, "data")) as server:
        admin = Visitor(server).become_administrator(server).make_heart_live("auto")
        idle = idle_times(admin)
        admin.save("MRN-1")
        with closing(sqlite3.connect(server.folder / "workup.sqlite3", timeout=60)) as database:
            fill(database)
            visitors = [Visitor(server).sign_in() for _ in range(CLINICIANS)]
            admin.ask("/studies/1/fit/", {"model": "auto", "validation": "bootstrap", "resamples": 100_000})
            until(lambda: "Validating" in admin.ask("/studies/1/progress/").text)
            print(
                f"{CLINICIANS} clinicians who pause for {PAUSE:g} s, {STORED:,} assessments, a fit running:"
            )
            loaded = spell(visitors, 35, PAUSE)
            print("The same without pauses:")
            flat_out = spell(visitors, 10, 0)
            assert database.execute("SELECT state FROM web_job ORDER BY id DESC").fetchone() == ("running",)
        print(f"\n{'ms':14}{'empty, idle':>12}{'loaded':>9}{'ratio':>7}{'loaded p95':>12}{'no pauses':>11}")
        for name, times in loaded.items():
            alone = f"{median(idle[name]):.1f}" if name in idle else ""
            ratio = f"{median(times) / median(idle[name]):.1f}" if name in idle else ""
            slow, busy = quantiles(times, n=20)[-1], median(flat_out[name])
            print(f"{name:14}{alone:>12}{median(times):9.1f}{ratio:>7}{slow:12.0f}{busy:11.0f}")
        print(f"Faults in the server's log: {server.said.count('ERROR')}")


if __name__ == "__main__":
    main()
