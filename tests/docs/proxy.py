"""The proxy of deploy.md, with only its paths and ports changed, and a certificate made for it."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.docs.pages import ROOT, snippets
from tests.web.running import until

_CERTIFICATE = (
    "req -x509 -newkey rsa:2048 -nodes -keyout workup.key -out workup.pem -subj /CN=workup.example.org"
)


def deployed(beginning):
    (found,) = (one.text for one in snippets(ROOT / "docs/deploy.md") if one.text.startswith(beginning))
    return found


def needs(program):
    return shutil.which(program) or pytest.skip(f"needs {program}")


@contextmanager
def nginx_for(folder, listen, port):
    subprocess.run([needs("openssl"), *_CERTIFICATE.split()], cwd=folder, check=True, capture_output=True)
    site = re.sub(r"/etc/ssl/(private/)?", f"{folder}/", deployed("upstream"))
    site = site.replace(":8000", f":{port}").replace("listen 443", f"listen {listen}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path scratch;" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch} {site} }}"
    )
    command = [needs("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command, cwd=folder) as proxy:
        try:
            # It writes this file once it listens.
            until(lambda: (folder / "pid").exists() or proxy.poll() is not None)
            yield
        finally:
            proxy.terminate()
