"""One database for the session, with the heart example live in it. Each test's changes are rolled back."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.web.databases import url_for
from workup.web.site import open_site

# Test modules import Django's models, so the site must be open before they are collected.
FOLDER = Path(tempfile.mkdtemp(prefix="workup-test-"))
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)
os.environ["WORKUP_DATABASE_URL"] = url_for(FOLDER)
open_site(FOLDER)

from django.conf import settings  # noqa: E402
from django.db import transaction  # noqa: E402
from django.test.utils import setup_test_environment  # noqa: E402

from tests.web.clinic import QUICK, client_for, work  # noqa: E402
from workup.web import jobs  # noqa: E402
from workup.web.examples import add_example  # noqa: E402
from workup.web.models import Person, Role, Study  # noqa: E402

setup_test_environment()
settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture(scope="session")
def _seeded():
    for role in Role:
        Person.objects.create(username=role.name.lower(), role=role)
    jobs.order_fit(add_example("heart", None), None, QUICK, approve=True)
    work()


@pytest.fixture
def heart(_seeded):
    with transaction.atomic():
        yield Study.objects.get()
        transaction.set_rollback(True)


@pytest.fixture
def clinician(heart):
    return client_for("clinician")


@pytest.fixture
def expert(heart):
    return client_for("expert")


@pytest.fixture
def administrator(heart):
    return client_for("administrator")
