"""A patient's trail, the log's filters, and refused sign-ins."""

from datetime import UTC, datetime

import pytest
from axes.models import AccessAttempt
from django.db import IntegrityError, connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.web.clinic import PATIENT, form_with, save, words
from tests.web.running import PASSWORD
from workup.web import tokens
from workup.web.models import Case, Event, Person, Role, Sighting
from workup.web.views import common


def program(name, role=Role.CLINICIAN):
    secret = tokens.issue(Person.objects.get(username=name), "Laboratory", role, None)
    return Client(headers={"Authorization": f"Bearer {secret}"})


def logged(administrator, **choice):
    rows = administrator.get("/audit/", choice).context["rows"]
    return [(who, event.action) for event, who, _ in rows]


@pytest.fixture
def saved(heart, clinician):
    for reference in ("A1", "B2"):
        save(clinician, heart, reference, PATIENT)
    return list(Case.objects.order_by("pk"))


ROUTES = {
    "list": lambda expert, case: expert.get("/patients/"),
    "search": lambda expert, case: expert.post("/patients/", {"search": "a1"}, follow=True),
    "unconfirmed": lambda expert, case: expert.post("/patients/", {"waiting": "on"}, follow=True),
    "form": lambda expert, case: expert.get(f"/patients/{case.pk}/"),
    "page to print": lambda expert, case: expert.get(f"/assessments/{case.latest_id}/"),
    "API": lambda expert, case: program("expert").get(f"/api/v1/cases/{case.pk}"),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_trail_names_whoever_was_shown_the_patient(saved, expert, administrator, route):
    assert "expert" not in dict(logged(administrator, case=saved[0].pk))
    assert "A1" in ROUTES[route](expert, saved[0]).text
    assert logged(administrator, case=saved[0].pk)[0][0] == "expert"
    lines = program("administrator", Role.ADMINISTRATOR).get("/api/v1/audit", {"case": saved[0].pk}).json()
    assert [line["author"] for line in lines] == ["expert", "clinician"]
    assert saved[0].pk in [lines[0]["case"], *lines[0]["listed"]]


def test_a_trail_names_no_one_who_was_not(saved, expert, administrator, monkeypatch):
    expert.post("/patients/", {"search": "B2"}, follow=True)
    monkeypatch.setattr(common, "PAGE", 1)
    assert "B2" in expert.get("/patients/").text
    monkeypatch.undo()
    assert logged(administrator, case=saved[0].pk) == [("clinician", "saved an assessment")]


def test_a_search_sent_again_is_logged_again(saved, expert):
    form = form_with("search", expert.get("/patients/")) | {"search": "A1"}
    for _ in range(2):
        expert.post("/patients/", form)
    assert Sighting.objects.filter(case=saved[0], event__action="searched the patients").count() == 2


def test_a_longer_list_takes_no_more_queries(heart, saved, clinician):
    def queries():
        with CaptureQueriesContext(connection) as made:
            clinician.get("/patients/")
        return len(made)

    before = queries()
    for number in range(5):
        save(clinician, heart, f"C{number}", PATIENT)
    clinician.get("/")
    assert queries() <= before


def test_a_patients_page_leads_to_a_trail_that_outlasts_them(saved, expert, administrator):
    case = saved[0]
    for address in (f"/patients/{case.pk}/", f"/assessments/{case.latest_id}/"):
        assert f'"/audit/?case={case.pk}"' in administrator.get(address).text
        assert "/audit/" not in expert.get(address).text
    expert.get("/patients/")
    administrator.post(f"/patients/{case.pk}/erase/")
    assert ("expert", "listed the patients") in logged(administrator, case=case.pk)
    for deed in (lambda: Sighting.objects.update(case=saved[1]), Sighting.objects.all().delete):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            deed()


def test_the_log_is_filtered_by_the_readers_days(administrator):
    for day, hour in ((1, 16), (1, 17), (2, 0), (2, 16), (2, 23), (3, 0)):
        Event.objects.create(action=f"{day}/{hour}", created=datetime(2020, 3, day, hour, tzinfo=UTC))

    def on_the_second(**more):
        return [action for _, action in logged(administrator, since="2020-03-02", until="2020-03-02", **more)]

    assert on_the_second() == ["2/23", "2/16", "2/0"]
    assert on_the_second(since_offset=420, until_offset=420) == ["2/16", "2/0", "1/17"]
    span = {"since": "2020-03-02T00:00:00+07:00", "until": "2020-03-02T16:00:00Z"}
    lines = program("administrator", Role.ADMINISTRATOR).get("/api/v1/audit", span).json()
    assert [line["action"] for line in lines] == ["2/0", "1/17"]


@pytest.mark.parametrize(
    "query",
    ["since=2020-13-01", "until=9999-12-31", "since=2020-03-02&until=2020-03-01", "case=MRN", "author=999"],
)
def test_a_filter_that_cannot_be_read_shows_no_lines(administrator, query):
    page = administrator.get(f"/audit/?{query}")
    assert "errorlist" in page.text and "Concerning" not in words(page)


def test_a_refused_sign_in_belongs_to_the_name_tried(administrator):
    Event.objects.create(action="refused a sign-in", detail="expert")  # As release 0.1.0 wrote it.
    for name in ("expert", "Expert", "clinician", "nobody"):
        Client().post("/sign-in/", {"username": name, "password": "a guess"})
    assert logged(administrator)[0] == ("not signed in", "refused a sign-in")
    refused = logged(administrator, author=Person.objects.get(username="expert").pk)
    assert [who for who, _ in refused] == ["expert", "expert", "not signed in"]


def test_a_password_typed_as_a_name_is_in_no_table(heart):
    Client().post("/sign-in/", {"username": PASSWORD, "password": "x"})
    assert AccessAttempt.objects.exists()
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - {"web_storedfile"}:
            cursor.execute(f"SELECT * FROM {table}")
            assert "private" not in str(cursor.fetchall()), table
