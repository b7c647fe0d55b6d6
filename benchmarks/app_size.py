"""Every page and every call of a real server, timed on made-up inputs of many shapes, with its peak memory.

One visitor asks for one thing at a time, and each is timed once. Three tables follow: the bedside for each learner
and kind of outcome, a study's pages for each shape of upload, and all the rest as the lists grow long.

    python -m benchmarks.app_size [bedside] [uploads] [lists]

It runs on SQLite, or on PostgreSQL after `WORKUP_TEST_POSTGRES=postgresql:///postgres pg_virtualenv -t -o fsync=on`.
"""

import json
import re
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

import psutil

import workup
from benchmarks.app_load import STORED, fill
from benchmarks.cohorts import Shape
from benchmarks.timing import marked, print_header, print_row
from tests.web import running
from tests.web.record_system import ISSUER, PUBLIC, amount, observation, patient_view, signed
from tests.web.running import PASSWORD, Server, Visitor
from workup.learners.catalogue import LEARNERS

KINDS = ("binary", "ordinal", "categorical", "continuous")
PATIENCE = 2
"""Seconds. A longer wait is marked."""
UPLOADS = [Shape(100), Shape(3_000), Shape(70_000, 20), Shape(700_000, 20), Shape(3_000, 500)]
UPLOADS += [Shape(70_000, missing=0.5), Shape(100, 500, 0.5), Shape(3_000, clinics=200)]


def model_file(folder, title, shape, learner="regression"):
    (rules := folder / "study.rules").write_text(shape.rules)
    flags = {"outcome": "y", "kind": shape.kind, "model": learner, "title": title, "rules": rules}
    workup.fit(shape.table(), validation="none", jobs=1, **flags).model.save(path := folder / "model.workup")
    return path


class Stopwatch:
    """The longest time that each deed took, and the most memory that the server held during any."""

    def __init__(self, server, visitor):
        self.seconds, self.peak = defaultdict(float), 0
        self.server, self.visitor, self._process = server, visitor, psutil.Process(server.process.pid)

    def time(self, name, deed, *arguments):
        def timed():
            started = time.perf_counter()
            answer = deed(*arguments)
            self.seconds[name] = max(self.seconds[name], time.perf_counter() - started)
            return answer

        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(timed)
            while True:
                self.peak = max(self.peak, self._process.memory_info().rss)
                if wait([done], 0.01).done:
                    return done.result()

    def ask(self, name, *request):
        response = self.time(name, self.visitor.ask, *request)
        assert response.status < 400 and "notice error" not in response.text.replace("error failed", ""), (
            name,
            response.status,
            re.findall("notice error.*", response.text),
        )
        return response

    def call(self, name, *request):
        response = self.time(name, self.visitor.call, *request)
        assert response.status < 300, (name, response.text)
        return json.loads(response.text)

    def cells(self):
        cells = {
            name: marked(f"{1000 * taken:,.0f}", taken > PATIENCE) for name, taken in self.seconds.items()
        }
        return cells | {"Server's peak memory, MB": f"{self.peak / 1e6:,.0f}"}


def print_columns(watches):
    columns = [watch.cells() for watch in watches.values()]
    print_header(f"ms (bold is over {PATIENCE} s)", *watches)
    for name in columns[0]:
        print_row(name, *(column.get(name, "") for column in columns))


def administrator(server):
    admin = Visitor(server).become_administrator(server)
    admin.ask("/hooks/", {"name": "Records", "issuer": ISSUER, "keys": json.dumps(PUBLIC)})
    return admin


def make_live(watch, path):
    """The study's number, and its model's."""
    address = watch.ask("Add a model file", "/models/", {}, path).headers["Location"]
    watch.visitor.ask(f"{address}approve/", {"version": 1})
    study = int(address.split("/")[2])
    return study, re.search(r'name="version" value="(\d+)"', watch.visitor.ask(f"/diagnose/{study}/").text)[1]


def at_the_bedside(watch, token, path, table):
    """For patients of whom every other value is known."""
    study, version = make_live(watch, path)
    patients = table.select(table.columns[-2::-2]).head(100).to_dicts()
    typed = {f"v:{name}": value for name, value in patients[0].items()} | {"version": version}
    watch.ask("Empty form", f"/diagnose/{study}/")
    assert "Reasons" in watch.ask("Result, reasons and next tests", f"/diagnose/{study}/result/", typed).text
    saved = watch.ask("Save", f"/diagnose/{study}/", typed | {"reference": "A", "save": ""})
    page = watch.ask("Saved patient", saved.headers["Location"]).text
    watch.ask("Page to print", re.search(r"/assessments/\d+/", page)[0])
    model, one = f"/api/v1/models/{study}", {"patient": patients[0]}
    watch.call("API: the model's inputs", model, token)
    watch.call("API: predict", f"{model}/predict", token, one)
    advised = one | {"reasons": True, "next_tests": True}
    watch.call("API: with reasons and next tests", f"{model}/predict", token, advised)
    rows = watch.call("API: predict 100 patients", f"{model}/predict-many", token, {"patients": patients})
    assert all(row["result"] for row in rows["patients"])
    watch.call("API: save", f"{model}/assessments", token, one | {"reference": "B"})
    numbers = {name: f"urn:made-up|{name}" for name, value in patients[0].items() if type(value) is float}
    codes = {f"{name}-days": 90 for name in table.columns} | {f"{n}-codes": c for n, c in numbers.items()}
    watch.ask("Set the inputs' codes", f"/hooks/{study}/", codes)
    view = patient_view(*(observation(code, **amount(patients[0][n], "1")) for n, code in numbers.items()))
    service = f"/cds-services/model-{study}"
    cards = watch.call("CDS Hooks card", service, signed(watch.server.address + service), view)
    assert cards["cards"][0]["suggestions"]


def bedside(folder):
    """A learner's column has the slowest of the kinds of outcome that it takes."""
    trials = {name: (name, KINDS[:3] if name == "lda" else KINDS, Shape(200, 20)) for name in LEARNERS}
    trials = {"5 columns": ("regression", KINDS, Shape(200))} | trials
    trials["200 levels"] = "regression", KINDS[:1], Shape(3000, 20, clinics=200)
    trials["500 columns"] = "regression", KINDS[:1], Shape(600, 500)
    watches = {}
    with Server(folder / "bedside", "--no-worker") as server:
        admin = administrator(server)
        token = admin.new_token()
        for name, (learner, kinds, shape) in trials.items():
            watches[name] = Stopwatch(server, admin)
            for kind in kinds:
                path = model_file(folder, f"{name} {kind}", replace(shape, kind=kind), learner)
                at_the_bedside(watches[name], token, path, shape.table(seed=1))
    print_columns(watches)


def upload(watch, folder, shape, scorer):
    rows, study = shape.rows, "/studies/1"
    shape.table(seed=1).write_csv(file := folder / "cohort.csv")
    watch.ask("Upload and check", "/studies/", {"title": "Made up"}, file)
    watch.ask(
        "Choose the outcome and check", f"{study}/", {"title": "Made up", "outcome": "y", "revision": 0}
    )
    assert "Go on to fit" in watch.ask("The study's settings", f"{study}/").text
    watch.ask("Save rules", f"{study}/rules/text/", {"text": shape.rules, "base": 0})
    for page in ("rules/", "facts/"):
        assert "Holds for" in watch.ask("Rules or facts, with counts", f"{study}/{page}").text
    watch.ask("A rule's form", f"{study}/rules/edit/?name=R1")
    for page in ("graph/", "graph.svg"):
        watch.ask("Graph", f"{study}/rules/{page}")
    watch.ask("Replace the table", f"{study}/data/", {}, file)
    score = f"/diagnose/{make_live(watch, scorer)[0]}/file/"
    assert f"Rows: {rows}" in watch.ask("Score it: counts and first rows", score, {}, file).text
    assert watch.ask("Score it: CSV", score, {"download": "csv"}, file).text.count("\n") == rows + 1
    if rows <= 70_000:
        watch.ask("Score it: Excel", score, {"download": "xlsx"}, file)


def uploads(folder):
    watches = {}
    for place, shape in enumerate(UPLOADS):
        scorer = model_file(folder, "Scoring", replace(shape, rows=3000 if shape.clinics else 600, missing=0))
        with Server(folder / f"upload-{place}", "--no-worker") as server:
            watches[str(shape)] = Stopwatch(server, administrator(server))
            upload(watches[str(shape)], folder, shape, scorer)
    print_columns(watches)


def go_round(watch, token, case):
    for name, path, *form in (
        ("Patients", "/patients/"),
        ("Patients, the oldest", "/patients/", {"before": 30}),
        ("Patients, a search", "/patients/", {"search": "mrn-77"}),
        ("Patients, not yet confirmed", "/patients/", {"waiting": "on"}),
        ("Saved patient", f"/patients/{case}/"),
        ("Confirm a diagnosis", f"/patients/{case}/diagnosis/", {"answer": 1}),
        ("Erase a patient", f"/patients/{case}/erase/", {}),
        ("Audit log", "/audit/"),
        ("Audit log, one person's or patient's", "/audit/?author=1"),
        ("Audit log, one person's or patient's", "/audit/?case=1"),
        ("Learning", "/studies/1/learning/"),
        ("Models on later confirmed cases", "/studies/1/models/new-cases/"),
    ):
        watch.ask(name, path, *form)
    others = ["", "password/", "tokens/", "people/", "people/1/", "hooks/", "hooks/1/", "health/", "studies/"]
    others += [f"studies/1/{page}/" for page in ("models", "progress", "rules/text", "rules/history")]
    for path in (*others, "studies/1/rules/export/", "models/1/report/", "models/1/file/", "api/v1/docs"):
        watch.ask("The slowest of the other pages", f"/{path}")
    for path in ("models", "models/1/versions", "cases/1", "audit", "openapi.json"):
        watch.call("The slowest of the other calls", f"/api/v1/{path}", token)
    watch.call("The slowest of the other calls", f"/api/v1/cases/{case + 2}/outcome", token, {"outcome": 1})
    watch.call(
        "The slowest of the other calls", "/cds-services", signed(f"{watch.server.address}/cds-services")
    )
    visitor = Visitor(watch.server)
    visitor.ask("/sign-in/")
    watch.time("Sign in", visitor.ask, "/sign-in/", {"username": "admin", "password": PASSWORD})


def lists(folder):
    watches = {}
    with Server(folder / "lists") as server:
        admin = administrator(server).make_heart_live()
        token = admin.new_token(3)
        admin.save("MRN-1")
        for count in (100, STORED):
            fill(server.folder, count)
            watch = watches[f"{count:,} patients"] = Stopwatch(server, admin)
            go_round(watch, token, count - 3)
            backup, copy = folder / f"{count}.backup", folder / f"copy-{count}"
            for command, data in (("backup", server.folder), ("restore", copy)):
                done = watch.time(f"`workup {command}`", running.workup, command, backup, "--data", data)
                assert not done.returncode, done.stderr
        worker = server.worker().memory_info().rss
    print_columns(watches)
    print_row(
        "The backup, MB", *(f"{path.stat().st_size / 1e6:.0f}" for path in sorted(folder.glob("*.backup")))
    )
    print_row("The worker after fitting 303 patients, MB", f"{worker / 1e6:.0f}", "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (bedside, uploads, lists):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
