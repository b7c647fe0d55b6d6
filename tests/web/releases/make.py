"""Keep a site of this release, which every later one must open: `python -m tests.web.releases.make`.

It writes VERSION.backup and VERSION.json, which is what the site answered. The patients are those of the examples or
made up, and the password and tokens open nothing but this site.
"""

import json
import re
import tempfile
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

import workup
from tests.web import running
from tests.web.record_system import ISSUER, PAIN, PUBLIC
from tests.web.running import PASSWORD, Server, Visitor, until

RELEASES = Path(__file__).parent


def answers(server, tokens):
    """All that the site holds, as its users see it."""
    admin = Visitor(server).sign_in()

    def get(path, body=None):
        response = admin.call(f"/api/v1/{path}", tokens["in use"], body)
        return json.loads(response.text) if response.status == 200 else response.status

    def found(path, pattern):
        return re.findall(pattern, admin.ask(path).text)

    studies = {}
    for model in get("models"):
        study, wishes = model["id"], {"patients": patients_for(model), "reasons": True, "next_tests": True}
        studies[model["title"]] = {
            "model": model,
            "versions": get(f"models/{study}/versions"),
            "predictions": get(f"models/{study}/predict-many", wishes),
            "rules": admin.ask(f"/studies/{study}/rules/export/").text,
            "rules' history": found(f"/studies/{study}/rules/history/", r"Version \d+: [^<]+"),
            "patients for whom each rule holds": found(f"/studies/{study}/rules/", r'"Holds for">(\d+)'),
            "codes": found(f"/hooks/{study}/", r'-codes" value="([^"]+)'),
        }
    return {
        "studies": studies,
        "reports": [
            sha256(admin.ask(f"/models/{n}/report/").text.encode()).hexdigest() for n in (1, 2, 3, 5)
        ],
        "cases": [get(f"cases/{number}") for number in range(1, 11)],
        "reproduced": [n for n in range(1, 20) if found(f"/assessments/{n}/", "Reproduced just now")],
        "people": found("/people/", r'href="/people/\d+/">([^<]+)'),
        "a clinician's pages": [
            Visitor(server).sign_in("ward7").ask(path).status for path in ("/patients/", "/studies/")
        ],
        "a revoked token": admin.call("/api/v1/models", tokens["revoked"]).status,
        "callers": found("/hooks/", re.escape(ISSUER)),
    }


def patients_for(model):
    """One of whom all is known, and one with only the first input and those that are required."""
    whole = {
        one["name"]: one["levels"][-1]
        if one["levels"]
        else round(0.7 * one["seen"][0] + 0.3 * one["seen"][1], 1)
        for one in model["inputs"]
    }
    first = model["inputs"][0]
    return [
        whole,
        {one["name"]: whole[one["name"]] for one in model["inputs"] if one["required"] or one is first},
    ]


def add_people(server, admin):
    page = admin.ask("/people/", {"username": "ward7", "name": "Khoa Tim mạch", "role": 1}).text
    clinician = Visitor(server)
    form = clinician.ask(re.search(r"/password/\w+/[\w-]+/", page)[0]).headers["Location"]
    clinician.enter(form, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    tokens = {"revoked": admin.new_token(), "in use": admin.new_token(3, days="never")}
    admin.ask("/tokens/", {"revoke": 1})
    admin.ask("/hooks/", {"name": "Records", "issuer": ISSUER, "keys": json.dumps(PUBLIC)})
    return tokens


def fit(admin, study):
    choices = {"model": "regression", "validation": "holdout", "rules": "on", "cases": "on"}
    admin.ask(f"/studies/{study}/fit/", choices)
    until(lambda: admin.ask(f"/studies/{study}/progress/").headers["HX-Refresh"])


def add_studies(admin, folder):
    """One for each kind of outcome. The first has edited rules, and the last came as a model file."""
    admin.make_heart_live("auto")
    rules = admin.ask("/studies/1/rules/export/").text + "\nrule Z1: if age >= 70 then disease (30%)\n"
    admin.ask("/studies/1/rules/text/", {"text": rules, "base": 1})
    for study, name in ((2, "liver"), (3, "progression")):
        admin.ask("/studies/example/", {"name": name})
        fit(admin, study)
    heart = files("workup.examples") / "heart" / "heart.csv"
    flags = {"outcome": "cp", "kind": "categorical", "title": "Kind of pain", "model": "regression"}
    workup.fit(heart, validation="holdout", **flags).model.save(folder / "pain.workup")
    admin.ask("/models/", {}, folder / "pain.workup")
    for study in (2, 3, 4):
        admin.ask(f"/studies/{study}/models/approve/", {"version": 1})


def add_patients(admin, token):
    """For each study, one whose results came in two steps and was confirmed, and one still open."""

    def post(path, **body):
        response = admin.call(f"/api/v1/{path}", token, body)
        assert response.status < 300, response.text
        return json.loads(response.text)

    for model in json.loads(admin.call("/api/v1/models", token).text):
        (whole, early), saving = patients_for(model), f"models/{model['id']}/assessments"
        first = post(saving, reference="Hồ sơ 1", patient=early)
        post(saving, reference="Hồ sơ 1", patient=whole, after=first["assessment"])
        post(f"cases/{first['case']}/outcome", outcome=next(iter(model["outcome"]["levels"]), 151.5))
        post(saving, reference="病历 2", patient=early)
        if model["id"] == 1:
            codes = {f"{one['name']}-days": 30 for one in model["inputs"]} | {"cp-codes": PAIN}
            admin.ask("/hooks/1/", codes)
    admin.save("Typed with a comma", oldpeak="1,5")
    admin.ask(f"{admin.save('Erased').headers['Location']}erase/", {})


def main(folder):
    backup = RELEASES / f"{workup.__version__}.backup"
    with Server(folder / "data", url="") as server:
        admin = Visitor(server).become_administrator(server)
        tokens = add_people(server, admin)
        add_studies(admin, folder)
        add_patients(admin, tokens["in use"])
        # A candidate, which has learned from the confirmed case.
        fit(admin, 1)
        log = json.loads(admin.call("/api/v1/audit", tokens["in use"]).text)
        # This refuses to replace a release's backup. Delete the file to make it again before the release.
        done = running.workup("backup", backup, "--data", server.folder, url="")
        assert not done.returncode, done.stderr
        kept = {"tokens": tokens, "answers": answers(server, tokens), "audit log": log}
    backup.with_suffix(".json").write_text(json.dumps(kept, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
