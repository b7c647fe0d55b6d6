"""Using the pages as a browser would, without one."""

import csv
from html import unescape
from html.parser import HTMLParser
from importlib.resources import files
from random import Random

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils.html import strip_tags

from workup.web import jobs
from workup.web.models import Job, Person

QUICK = {"model": "regression", "validation": "holdout"}
PATIENT = {"age": "58", "sex": "male", "cp": "atypical angina"}


def example(name, ending="csv"):
    return files("workup.examples") / name / f"{name}.{ending}"


def heart_rows():
    return list(csv.DictReader(example("heart").read_text().splitlines()))


def new_patients(count):
    """Like the heart cohort's, yet none of them: each value comes from some patient with the same outcome."""
    rows, random = heart_rows(), Random(0)
    alike = {outcome: [row for row in rows if row["disease"] == outcome] for outcome in "01"}
    return [{name: random.choice(alike[row["disease"]])[name] for name in row} for row in rows[:count]]


def client_for(username):
    client = Client()
    client.force_login(Person.objects.get(username=username), "django.contrib.auth.backends.ModelBackend")
    return client


def upload(name, content):
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())


def words(response):
    return " ".join(unescape(strip_tags(response.content.decode())).split())


def work(expected="done"):
    job = jobs.claim()
    jobs.run(job)
    job = Job.objects.get(pk=job.pk)
    assert job.state == expected, job.failure
    return job


class _Boxes(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.open = [], None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        kind, name = attrs.get("type"), attrs.get("name")
        if tag == "form":
            self.forms.append({})
        elif tag == "input" and kind in ("checkbox", "radio"):
            self.forms[-1].setdefault(name, []).extend([attrs.get("value", "on")] * ("checked" in attrs))
        elif tag == "input" and kind != "file":
            self.forms[-1][name] = attrs.get("value", "")
        elif tag in ("select", "textarea"):
            self.open = tag, name
        elif tag == "option" and ("selected" in attrs or self.open[1] not in self.forms[-1]):
            self.forms[-1][self.open[1]] = attrs.get("value", "")

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.forms[-1][self.open[1]] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        self.open = None if tag in ("select", "textarea") else self.open


def form_with(box, response):
    """What a browser would send from the page's form that has this box, if nothing were touched."""
    boxes = _Boxes()
    boxes.feed(response.content.decode())
    return next(form for form in boxes.forms if box in form)


def typed(values):
    return {name if ":" in name else f"v:{name}": value for name, value in values.items()}


def preview(client, study, values, **more):
    return client.post(f"/diagnose/{study.pk}/result/", {"version": study.live_id, **typed(values), **more})


def save(client, study, reference, values):
    form = {"version": study.live_id, "reference": reference, "save": "", **typed(values)}
    return client.post(f"/diagnose/{study.pk}/", form)
