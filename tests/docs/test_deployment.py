"""The service and the proxy of deploy.md, with only their paths and ports changed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import ROOT, snippets
from tests.web.running import until
from workup.web.postgres import database_at

pytestmark = pytest.mark.manual


def _snippet(beginning):
    (found,) = (one.text for one in snippets(ROOT / "docs/deploy.md") if one.text.startswith(beginning))
    return found


def _needs(program):
    return shutil.which(program) or pytest.skip(f"needs {program}")


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "workup.service"
    unit.write_text(_snippet("[Unit]").replace("/opt/workup/bin", str(Path(sys.executable).parent)))
    verified = subprocess.run([_needs("systemd-analyze"), "verify", unit], capture_output=True)
    assert verified.returncode == 0 and b"workup.service" not in verified.stderr, verified.stderr


def test_the_database_address_is_understood():
    database = database_at(_snippet("WORKUP_DATABASE_URL=postgresql://workup:").strip().partition("=")[2])
    assert (database["NAME"], database["OPTIONS"]["sslmode"]) == ("workup", "verify-full")


def test_the_units_server_answers_through_the_proxy(terminal):
    nginx, folder = _needs("nginx"), terminal.folder
    start = re.search(r"ExecStart=\S+/(workup .*)", _snippet("[Unit]"))[1]
    link = re.search(r"https://\S+/first-start/\S+", terminal.type(start.replace("/var/lib/", "")))[0]
    terminal.type(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout workup.key -out workup.pem -subj /CN=workup.example.org"
    )
    site = re.sub(r"/etc/ssl/(private/)?", f"{folder}/", _snippet("upstream"))
    site = site.replace("listen 443", "listen unix:proxy").replace(":8000", f":{terminal.port}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path scratch;" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch} {site} }}"
    )
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], cwd=folder) as proxy:
        try:
            until(lambda: (folder / "proxy").exists() or proxy.poll() is not None)
            curl = (
                f"curl --unix-socket proxy --cacert workup.pem --cookie jar --cookie-jar jar --include {link}"
            )
            page = terminal.type(curl)
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', page)[1]
            form = f"csrfmiddlewaretoken={token}&username=admin&password1=a+private+phrase&password2=a+private+phrase"
            answer = terminal.type(f"{curl} --referer {link} --data '{form}'")
        finally:
            proxy.terminate()
    assert "Strict-Transport-Security" in page and re.search(
        r"302 Found.*workup_session=.*Secure", answer, re.S
    )
