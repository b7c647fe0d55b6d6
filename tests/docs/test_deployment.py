"""The service and the proxy of deploy.md, with only their paths and ports changed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.proxy import deployed, needs, nginx_for
from workup.web.postgres import database_at

pytestmark = pytest.mark.manual


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "workup.service"
    unit.write_text(deployed("[Unit]").replace("/opt/workup/bin", str(Path(sys.executable).parent)))
    verified = subprocess.run([needs("systemd-analyze"), "verify", unit], capture_output=True)
    assert verified.returncode == 0 and b"workup.service" not in verified.stderr, verified.stderr


def test_the_database_address_is_understood():
    database = database_at(deployed("WORKUP_DATABASE_URL=postgresql://workup:").strip().partition("=")[2])
    assert (database["NAME"], database["OPTIONS"]["sslmode"]) == ("workup", "verify-full")


def test_the_units_server_answers_through_the_proxy(terminal):
    start = re.search(r"ExecStart=\S+/(workup .*)", deployed("[Unit]"))[1]
    link = re.search(r"https://\S+/first-start/\S+", terminal.type(start.replace("/var/lib/", "")))[0]
    with nginx_for(terminal.folder, "unix:proxy", terminal.port):
        curl = f"curl --unix-socket proxy --cacert workup.pem --cookie jar --cookie-jar jar --include {link}"
        page = terminal.type(curl)
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', page)[1]
        form = f"csrfmiddlewaretoken={token}&username=admin&password1=a+private+phrase&password2=a+private+phrase"
        answer = terminal.type(f"{curl} --referer {link} --data '{form}'")
    assert "Strict-Transport-Security" in page and re.search(
        r"302 Found.*workup_session=.*Secure", answer, re.S
    )
