"""Barring, password links and tokens: what has been ended stays ended."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.forms import SetPasswordForm
from django.test import Client
from django.utils import timezone
from typer.testing import CliRunner

from tests.web.clinic import client_for, form_with, words
from tests.web.running import PASSWORD
from workup.cli.main import app
from workup.web import people, site, tokens
from workup.web.models import Event, Person, Role, Token

NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}
BAR, LET_IN = {"is_active": []}, {"is_active": "on"}


def person(name="expert"):
    return Person.objects.get(username=name)


@pytest.fixture
def tab(administrator):
    """Opens the expert's page, and gives what saves it with some changes."""

    def opened(page=None):
        address = f"/people/{person().pk}/"
        form = form_with("role", page or administrator.get(address))
        return lambda **changes: administrator.post(address, form | changes, follow=True)

    return opened


def link_in(page):
    return re.search(r"/password/\w+/[\w-]+/", words(page))[0]


def works(link):
    return "new_password1" in Client().get(link, follow=True).text


def status_with(secret):
    return Client().get("/api/v1/models", headers={"Authorization": f"Bearer {secret}"}).status_code


@pytest.mark.parametrize("button", ["save", "link"])
def test_an_old_page_changes_only_what_was_changed_on_it(tab, button):
    old = tab()
    tab()(**BAR, role=Role.CLINICIAN)
    said = words(old(name="Dr Lan", **{button: ""}))
    assert (person().name, person().role, person().is_active) == ("Dr Lan", Role.CLINICIAN, False)
    assert "expert is barred" in said and "/password/" not in said


def test_a_clash_is_shown_and_keeps_both_peoples_other_changes(tab):
    old = tab()
    tab()(**BAR, role=Role.CLINICIAN)
    page = old(role=Role.ADMINISTRATOR, name="Dr Lan")
    assert "the role is now clinician" in words(page) and (person().role, person().name) == (
        Role.CLINICIAN,
        "",
    )
    tab(page)()
    assert (person().name, person().role, person().is_active) == ("Dr Lan", Role.ADMINISTRATOR, False)


def test_letting_someone_in_does_not_undo_a_later_barring(tab):
    tab()(**BAR)
    old = tab()
    tab()(**LET_IN)
    assert person().is_active
    tab()(**BAR)
    assert "Nothing was saved" in words(old(**LET_IN)) and not person().is_active


def test_barring_ends_sessions_tokens_and_links_for_good(tab, expert, clinician):
    secret, link = tokens.issue(person(), "Ward", Role.EXPERT, None), link_in(tab()(link=""))
    begun = Client()
    form = begun.get(link).url
    tab()(**BAR)
    assert not works(link)
    tab()(**LET_IN)
    assert (expert.get("/").status_code, status_with(secret), works(link)) == (302, 401, False)
    assert "has been used" in words(begun.post(form, NEW_PASSWORD))
    assert "Revoked when its owner was barred" in words(client_for("expert").get("/tokens/"))
    assert clinician.get("/").status_code == 200 and works(link_in(tab()(link="")))


def test_a_new_link_cancels_the_old_and_saves_the_page(tab):
    first = link_in(tab()(link=""))
    second = link_in(tab()(link="", name="Dr Lan"))
    assert (works(first), works(second), person().name) == (False, True, "Dr Lan")


def test_no_link_is_made_from_a_page_that_cannot_be_saved(tab):
    first = link_in(tab()(link=""))
    page = tab()(link="", name="Dr Lan", role=9)
    assert form_with("role", page)["name"] == "Dr Lan" and works(first)


def test_a_link_opened_in_anothers_browser_does_not_end_in_their_session(tab, clinician):
    form = clinician.get(link_in(tab()(link=""))).url
    assert "clinician is signed in on this browser" in words(clinician.get(form))
    page = clinician.post(form, NEW_PASSWORD, follow=True)
    assert page.request["PATH_INFO"] == "/sign-in/" and "Your password is set" in words(page)
    assert clinician.get("/").status_code == 302 and person().check_password(PASSWORD)


@pytest.mark.parametrize("by_link", [True, False])
def test_a_password_being_set_does_not_undo_a_barring(heart, monkeypatch, by_link):
    owner = person()
    owner.set_password("the old one")
    owner.save()
    browser = client_for("expert")
    address = browser.get(people.password_link(owner, None)).url if by_link else "/password/"
    save = SetPasswordForm.save

    def barred_meanwhile(form, **options):
        people.change(owner.pk, {"is_active": False}, person("administrator"))
        return save(form, **options)

    monkeypatch.setattr(SetPasswordForm, "save", barred_meanwhile)
    browser.post(address, NEW_PASSWORD | {"old_password": "the old one"})
    assert not person().is_active and not (by_link and person().check_password(PASSWORD))


def test_changing_a_password_keeps_that_session_alone(heart):
    owner = person()
    owner.set_password("the old one")
    owner.save()
    here, elsewhere = client_for("expert"), client_for("expert")
    here.post("/password/", NEW_PASSWORD | {"old_password": "the old one"})
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)
    assert Event.objects.first().action == "set their password"


@pytest.fixture
def command(heart, monkeypatch, tmp_path):
    monkeypatch.setattr(site, "open_site", lambda _: None)  # It is open already.
    (tmp_path / site.DATABASE).touch()
    return lambda *arguments: CliRunner().invoke(app, ["token", *arguments, "--data", str(tmp_path)]).stdout


@pytest.mark.parametrize(
    ("boxes", "flags", "days"),
    [({}, [], 90), ({"days": 7}, ["--days", "7"], 7), ({"days": "never"}, ["--never-expires"], None)],
)
def test_a_token_expires_unless_it_is_asked_not_to(expert, command, monkeypatch, boxes, flags, days):
    page = expert.post("/tokens/", {"name": "Ward", "role": 1, **boxes}, follow=True)
    secrets = (
        re.search(r"workup_\S{43}", page.text)[0],
        command("create", "expert", "--name", "Lab", *flags).strip(),
    )
    now = timezone.now()
    for hours, status in ((-1, 200), (1, 401 if days else 200)):
        later = now + timedelta(days=days or 9000, hours=hours)
        monkeypatch.setattr(timezone, "now", lambda later=later: later)
        assert [status_with(secret) for secret in secrets] == [status] * 2


def test_the_lists_give_each_tokens_real_state(administrator, command):
    for name in ("lapsed", "withdrawn", "demoted"):
        tokens.issue(person(), name, Role.EXPERT, None)
    tokens.issue(person(), "lasting", Role.CLINICIAN, None, None)
    tokens.issue(person("clinician"), "ended", Role.CLINICIAN, None)
    Token.objects.filter(name="lapsed").update(expires=timezone.now())
    administrator.post("/tokens/", {"revoke": Token.objects.get(name="withdrawn").pk})
    people.change(person().pk, {"role": Role.CLINICIAN}, person("administrator"))
    people.change(person("clinician").pk, {"is_active": False}, person("administrator"))
    states = {
        "lapsed": "Expired",
        "withdrawn": "Revoked",
        "demoted": "Its owner lacks the role. Works only as clinician until",
        "lasting": "Works, and never expires",
        "ended": "Revoked when its owner was barred",
    }
    for rows in (administrator.get("/tokens/").text.split("<tr>"), command("list").splitlines()):
        for name, state in states.items():
            assert state in next(row for row in rows if name in row)
