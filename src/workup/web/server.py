"""Starting and stopping a server, with or without a worker, or a worker alone."""

import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress.server import create_server

from workup.errors import WorkupError
from workup.web.site import check_has_data, is_shared, open_site
from workup.web.worker import keep_a_worker

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_THREADS = 24
"""Enough that a ward waiting its turn for advice leaves some free for other pages."""


def checked_address(host: str, public_url: str) -> str:
    """Passwords and patients cross a network only under HTTPS."""
    if not public_url:
        if host not in LOOPBACK:
            raise WorkupError(
                f"Other machines could reach {host}, so it needs HTTPS. Put an HTTPS proxy in front, and "
                "give its address, as in --public-url https://workup.example.org."
            )
        return ""
    try:
        parts = urlsplit(public_url.lower())
        whole = parts.scheme == "https" and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        whole = False
    if not whole or public_url.lower().rstrip("/") != f"https://{parts.netloc}":
        raise WorkupError(f"--public-url is {public_url!r}, but must be https:// and a host, with no path.")
    return f"https://{parts.netloc.removesuffix(':443')}"


def serve(
    folder: Path,
    models: Sequence[Path],
    *,
    host: str,
    port: int,
    public_url: str,
    proxy: str,
    examples: bool,
    worker: bool,
    reset: str | None,
    say: Callable[[str], None],
) -> None:
    public_url = checked_address(host, public_url)
    if reset:
        check_has_data(folder)
    _open(folder, public_url)
    from workup.web import people, scratch, serving, versions
    from workup.web.examples import add_examples

    if reset and (running := serving.running_address()):
        if models or examples:
            raise WorkupError(f"Workup is running already, at {running}/. Give --reset-password by itself.")
        say(_password_link(reset, public_url or running))
        say("Workup is running already, and carries on.")
        return
    if public_url:
        call_command("check", deploy=True, fail_level="WARNING")
    with scratch.taken_up():
        server = _listening(host, port, proxy)
        for path in models:
            version = versions.register_named(path)
            say(f"{path}: version {version.number} of {version.study.title!r}, {version.standing.lower()}.")
        if examples:
            add_examples()
        address = public_url or f"http://{f'[{host}]' if ':' in host else host}:{server.effective_port}"
        if link := people.first_link():
            say(f"Create the administrator with this link, which works once:\n  {address}{link}")
        if reset:
            say(_password_link(reset, address))
        kept = "PostgreSQL" if is_shared() else folder
        with serving.announced(address):
            say(f"Workup is at {address}/ and keeps its data in {kept}. Stop it with Ctrl+C.")
            _until_interrupted(server.run, *[keep_a_worker] * worker)


def _password_link(username: str, address: str) -> str:
    from workup.web import people

    link = people.password_link(people.active_person(username), None)
    return f"{username} can choose a new password with this link, once:\n  {address}{link}"


def work(folder: Path, say: Callable[[str], None]) -> None:
    """Run the jobs of a site's servers, and serve no page."""
    check_has_data(folder)
    _open(folder)
    from workup.web import scratch

    with scratch.taken_up():
        say("Workup is waiting for jobs. Stop it with Ctrl+C.")
        _until_interrupted(keep_a_worker)


def _open(folder: Path, public_url: str = "") -> None:
    # Each request is one patient's small arrays, for which further threads only get in each other's way.
    for library in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(library, "1")
    open_site(folder, public_url)


def _listening(host: str, port: int, proxy: str) -> Any:
    forwarding: dict[str, Any] = {
        "trusted_proxy": proxy,
        "trusted_proxy_headers": {"x-forwarded-proto", "x-forwarded-for"},
    }
    try:
        return create_server(
            get_wsgi_application(),
            host="127.0.0.1" if host == "localhost" else host,
            port=port,
            threads=_THREADS,
            connection_limit=400,
            ident="",
            max_request_body_size=settings.MOST_UPLOAD_BYTES + 1_000_000,
            **(forwarding if settings.PUBLIC_URL else {}),
        )
    except (OSError, ValueError) as error:
        raise WorkupError(f"Cannot listen on {host}, port {port}: {error}. Try another --port.") from None


def _until_interrupted(*duties: Callable[[], None]) -> None:
    """Ctrl+C waits for no request or fit. Each changes the database in one transaction, or not at all."""
    connection.close()
    threads = [Thread(target=duty, daemon=True) for duty in duties]
    with suppress(KeyboardInterrupt):
        for thread in threads:
            thread.start()
        while all(thread.is_alive() for thread in threads):
            time.sleep(1)
        raise SystemExit(1)
    for worker in multiprocessing.active_children():
        worker.kill()
