"""Pages under load: 20 clinicians, 100,000 stored assessments and a fit, against an empty, idle server.

Each clinician signs in separately and goes round: the list of patients, an empty form, three results as values
are typed, a save, and the saved patient. Between requests they pause for a random time, a second on average,
which is far brisker than a ward. A last spell has no pauses, to find what the server can bear.

    python -m benchmarks.app_load
"""

import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from uuid import uuid4

from benchmarks.timing import marked, print_header, print_row
from tests.web.databases import rows
from tests.web.running import Server, Visitor, until

CLINICIANS, STORED, PAUSE = 20, 100_000, 1.0
TARGET = 3
TYPED = {"v:age": 58, "v:sex": "male", "v:cp": "asymptomatic", "version": 1}
_COPIED = "author_id, created, version_id, entries, unavailable, inputs, prediction, predicted, level, unlike"
_QUESTION = '["disease", ["0", "1"], ""]'


def round_of(visitor):
    """Each request's name and response."""
    yield "List of patients", visitor.ask("/patients/")
    yield "Empty form", visitor.ask("/diagnose/1/")
    values = dict(TYPED)
    for name, low, high in (("trestbps", 100, 180), ("chol", 150, 350), ("thalach", 90, 190)):
        values[f"v:{name}"] = random.randint(low, high)
        yield "Result, reasons and next tests", visitor.ask("/diagnose/1/result/", values)
    saved = visitor.save(uuid4().hex)
    yield "Save", saved
    yield "Saved patient", visitor.ask(saved.headers.get("Location", "/missing/"))


def work(visitor, seconds, pause):
    timed, end = [], time.perf_counter() + seconds
    while True:
        requests = round_of(visitor)
        for _ in range(7):
            time.sleep(min(random.expovariate(1 / pause), 4 * pause) if pause else 0)
            if (started := time.perf_counter()) > end:
                return timed
            name, response = next(requests)
            good = response.status == (302 if name == "Save" else 200)
            timed.append((name, time.perf_counter() - started, good))


def spell(visitors, seconds, pause):
    times, errors = defaultdict(list), 0
    with ThreadPoolExecutor(len(visitors)) as pool:
        for timed in pool.map(lambda visitor: work(visitor, seconds, pause), visitors):
            for name, taken, good in timed:
                times[name].append(1000 * taken)
                errors += not good
    assert not errors, f"{errors} requests failed"
    return times


def idle_times(visitor):
    """With a pause here too, since a processor that has just been idle is slower."""
    times = defaultdict(list)
    for name, path in [("List of patients", "/patients/"), ("Empty form", "/diagnose/1/")] * 50:
        time.sleep(0.05)
        started = time.perf_counter()
        assert visitor.ask(path).status == 200
        times[name].append(1000 * (time.perf_counter() - started))
    return times


def fill(folder, count):
    """Copy the first saved patient, with an assessment and a line in the log. Every other one is confirmed."""
    [(start,)] = rows(folder, "SELECT max(id) + 1 FROM web_case")
    numbers = f"WITH RECURSIVE n(i) AS (SELECT {start} UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
    for statement in (
        "INSERT INTO web_case (id, study_id, reference, reference_key, outcome, question, erased) "
        "SELECT i, 1, 'MRN-' || i, 'mrn-' || i, '', '', false FROM n",
        f"INSERT INTO web_assessment (id, case_id, {_COPIED}) "
        f"SELECT i, i, {_COPIED} FROM n, web_assessment WHERE id = 1",
        "INSERT INTO web_event (case_id, study_id, author_id, created, action, detail) "
        "SELECT i, 1, 1, created, 'saved an assessment', '' FROM n, web_assessment WHERE id = 1",
    ):
        rows(folder, f"{numbers} {statement}")
    rows(folder, f"UPDATE web_case SET latest_id = id WHERE id >= {start}")
    rows(
        folder,
        f"UPDATE web_case SET outcome = CAST(id / 2 % 2 AS text), question = '{_QUESTION}', "
        f"confirmed = '2100-01-01 00:00:00' WHERE id >= {start} AND id % 2 = 0",
    )


def main():
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch, "data")) as server:
        admin = Visitor(server).become_administrator(server).make_heart_live("auto")
        idle = idle_times(admin)
        admin.save("MRN-1")
        fill(server.folder, STORED)
        visitors = [Visitor(server).sign_in() for _ in range(CLINICIANS)]
        admin.ask("/studies/1/fit/", {"model": "auto", "validation": "bootstrap", "resamples": 100_000})
        until(lambda: "Validating" in admin.ask("/studies/1/progress/").text)
        spells = {seconds: spell(visitors, seconds, pause) for seconds, pause in ((30, PAUSE), (10, 0))}
        assert rows(server.folder, "SELECT state FROM web_job ORDER BY id DESC")[0] == ("running",)
        assert "ERROR" not in server.said

    def cell(name, times):
        if name not in idle:
            return f"{median(times[name]):.0f}"
        ratio = median(times[name]) / median(idle[name])
        return marked(f"{median(times[name]):.0f} ({ratio:.1f}×)", ratio > TARGET)

    loaded, flat_out = spells.values()
    print_header(
        "Median ms", "Empty and idle", "With pauses", "95th percentile of that", "No pauses", "Target"
    )
    for name in loaded:
        alone, target = (f"{median(idle[name]):.1f}", f"{TARGET}× idle") if name in idle else ("", "")
        slow = f"{quantiles(loaded[name], n=20)[-1]:.0f}"
        print_row(name, alone, cell(name, loaded), slow, cell(name, flat_out), target)
    rates = [f"{sum(map(len, times.values())) / seconds:.0f}" for seconds, times in spells.items()]
    print_row("Requests a second, none failing", "", rates[0], "", rates[1], "")


if __name__ == "__main__":
    main()
