"""A user's terminal, in which commands are typed as the manual writes them."""

import os
import re
import shlex
import subprocess
from contextlib import suppress

import psutil

from tests.web.running import Visitor, until

_WRITTEN_ADDRESS = "127.0.0.1:8000"


def commands_in(script):
    """Each whole command, with its comment, however many lines it takes."""
    command = ""
    for line in script.splitlines(keepends=True):
        command += line
        with suppress(ValueError):  # A quotation is still open.
            if shlex.split(command, comments=True) and not command.endswith("\\\n"):
                yield command.strip()
                command = ""
    assert not shlex.split(command, comments=True), f"Unfinished: {command}"


class Terminal:
    """Variables last from one command to the next. A server runs until the next is started, or the end."""

    def __init__(self, folder, programs, **variables):
        self.folder, self.printed, self._service = folder, "", None
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("WORKUP_")}
        self._variables = inherited | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"} | variables

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def type(self, command):
        """Gives what it printed. It must succeed, unless it ends with "# refused"."""
        if re.match(r"workup (serve|worker)\b", command):
            return self._start(command)
        if _WRITTEN_ADDRESS in command:
            command = command.replace(_WRITTEN_ADDRESS, f"{self.host}:{self.port}")
        kept = self.folder.with_suffix(".variables")
        script = f"set -a -o pipefail\n{command}\nended=$?\nenv -0 > {shlex.quote(str(kept))}\nexit $ended"
        done = subprocess.run(["bash", "-c", script], **self._how(subprocess.PIPE), timeout=600)
        self._variables = dict(os.fsdecode(one).split("=", 1) for one in kept.read_bytes().split(b"\0")[:-1])
        self.printed = done.stdout.decode(errors="replace")
        # Workup refuses with 2, and curl with 22.
        expected = (2, 22) if command.endswith("# refused") else (0,)
        assert done.returncode in expected, f"{command}\n{self.printed}"
        return self.printed

    def _how(self, output):
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
        return {"cwd": self.folder, "env": self._variables, **streams}

    def _start(self, command):
        self._stop()
        serving = command.startswith("workup serve")
        command = command.replace("workup serve", "workup serve --port 0")
        with self.folder.with_suffix(".log").open("wb") as log:
            self._service = subprocess.Popen(["bash", "-c", f"exec {command}"], **self._how(log))
        until(lambda: "Ctrl+C" in self.log or self._service.poll() is not None)
        assert "Ctrl+C" in self.log, f"{command}\n{self.log}"
        if serving:
            sockets = psutil.Process(self._service.pid).net_connections()
            self.host, self.port = next(one.laddr for one in sockets if one.status == "LISTEN")
            # Behind a proxy the link begins with https, and cannot be followed from here.
            if link := re.search(r"http://\S+(/first-start/\S+)", self.log):
                self.first_link = link[1]
                self.administrator = Visitor(self).become_administrator(self)
        self.printed = self.log
        return self.printed

    @property
    def log(self):
        """What the server has printed so far."""
        return self.folder.with_suffix(".log").read_text("utf-8", errors="replace")

    def _stop(self):
        if self._service:
            self._service.kill()
            self._service.wait()
