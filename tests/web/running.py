"""A real `workup serve` on loopback, and a visitor who speaks HTTP to it."""

import json
import os
import re
import subprocess
import sys
import time
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode

import psutil

from tests.web.databases import url_for

PASSWORD = "a long and private phrase"
_FORM = "application/x-www-form-urlencoded"


def environment(folder, url=None):
    return os.environ | {"WORKUP_DATABASE_URL": url_for(folder) if url is None else url}


def workup(*arguments, url=None):
    env = environment(arguments[arguments.index("--data") + 1], url) if "--data" in arguments else None
    command = [sys.executable, "-m", "workup", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=env)


def until(found, patience=90):
    """The limit only keeps a broken test from hanging."""
    end = time.monotonic() + patience
    while not (answer := found()):
        assert time.monotonic() < end, "It never happened."
        time.sleep(0.1)
    return answer


class Running:
    """It has the folder's own database, unless `url` names another."""

    def __init__(self, folder, *arguments, url=None):
        self.folder, self._log = folder, folder.with_suffix(f".{arguments[0]}.log")
        command = [sys.executable, "-m", "workup", *arguments, "--data", folder]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment(folder, url))
        until(lambda: "Ctrl+C" in self.said or self.process.poll() is not None)
        assert "Ctrl+C" in self.said, self.said

    @property
    def said(self):
        return self._log.read_text("utf-8")

    def worker(self):
        children = psutil.Process(self.process.pid).children
        return until(lambda: [one for one in children() if "spawn_main" in str(one.cmdline())])[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class Server(Running):
    def __init__(self, folder, *arguments, url=None):
        super().__init__(folder, "serve", "--port", "0", *arguments, url=url)
        sockets = psutil.Process(self.process.pid).net_connections()
        self.host, self.port = next(one.laddr for one in sockets if one.status == "LISTEN")
        self.address = f"http://{self.host}:{self.port}"

    @property
    def first_link(self):
        return re.search(r"/first-start/\S+", self.said)[0]


class Visitor:
    def __init__(self, server, cookies=(), headers=()):
        self._connection = HTTPConnection(server.host, server.port, timeout=300)
        self.cookies, self._headers = dict(cookies), dict(headers)

    def ask(self, path, form=None, file=None):
        """A GET, or with a form a POST. Redirections are not followed."""
        headers = {"Cookie": "; ".join(map("=".join, self.cookies.items()))}
        if form is None:
            return self._send(path, None, headers)
        headers["X-CSRFToken"] = self.cookies["workup_csrf"]
        if file is None:
            return self._send(path, urlencode(form), headers | {"Content-Type": _FORM})
        parts = [f'name="{name}"\r\n\r\n{value}'.encode() for name, value in form.items()]
        parts.append(f'name="file"; filename="{file.name}"\r\n\r\n'.encode() + file.read_bytes())
        body = b"".join(b"--cut-here\r\nContent-Disposition: form-data; %s\r\n" % part for part in parts)
        headers["Content-Type"] = "multipart/form-data; boundary=cut-here"
        return self._send(path, body + b"--cut-here--", headers)

    def call(self, path, token, body=None):
        """As a program would."""
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        return self._send(path, body and json.dumps(body), headers)

    def _send(self, path, body, headers):
        self._connection.request("GET" if body is None else "POST", path, body, self._headers | headers)
        response = self._connection.getresponse()
        response.text = response.read().decode(errors="replace")
        for line in response.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: morsel.value for name, morsel in SimpleCookie(line).items()}
        return response

    def new_token(self, role=1, days=90):
        page = self.ask("/tokens/", {"name": "Ward", "role": role, "days": days})
        return re.search(r"workup_\S{43}", page.text)[0]

    def enter(self, path, form):
        self.ask(path)
        assert self.ask(path, form).status == 302
        return self

    def become_administrator(self, server):
        return self.enter(
            server.first_link, {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}
        )

    def sign_in(self, username="admin"):
        return self.enter("/sign-in/", {"username": username, "password": PASSWORD})

    def make_heart_live(self, model="regression"):
        self.ask("/studies/example/", {"name": "heart"})
        self.ask("/studies/1/fit/", {"model": model, "validation": "holdout", "rules": "on"})
        until(lambda: self.ask("/studies/1/progress/").headers["HX-Refresh"])
        assert self.ask("/studies/1/models/approve/", {"version": 1}).status == 302
        return self

    def save(self, reference, **values):
        patient = {
            f"v:{name}": value
            for name, value in ({"age": 58, "sex": "male", "cp": "asymptomatic"} | values).items()
        }
        return self.ask("/diagnose/1/", {"version": 1, "reference": reference, "save": "", **patient})
