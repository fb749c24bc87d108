"""Runs the application on one address."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from dupsearch.archive import Archive
from dupsearch.errors import DupsearchError, InputError
from dupsearch.web.app import create_app
from dupsearch.web.guard import is_loopback

_SHORTEST_TOKEN = 16
_UPKEEP_SECONDS = 10
_MAX_CONNECTIONS = 500


def check_exposure(host: str, token: str | None) -> None:
    if token is not None and (len(token) < _SHORTEST_TOKEN or not token.isascii() or not token.isprintable()):
        raise InputError(f"The token needs {_SHORTEST_TOKEN} or more ASCII characters. Try: openssl rand -hex 16")
    if not (token or is_loopback(host)):
        raise InputError(f"Other machines could reach {host!r}, so it needs a token. Set DUPSEARCH_TOKEN.")


def serve(archive: Archive, host: str, port: int, token: str | None, announce: Callable[[str], None]) -> None:
    """`announce` gets the address once the model is warm."""
    check_exposure(host, token)
    with _listen(host, port) as listener:
        archive.warm_up()
        config = uvicorn.Config(
            create_app(archive, token),
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=10,
        )
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        with _upkeep(archive):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _upkeep(archive: Archive) -> Iterator[None]:
    """Follow other processes' changes between queries, so that no query has to wait for a rebuild."""
    stop = threading.Event()

    def follow() -> None:
        last = ""
        while not stop.wait(_UPKEEP_SECONDS):
            try:
                archive.warm_up()
                last = ""
            except Exception as error:  # whatever it was, the next pass may succeed
                if last != (last := str(error) if isinstance(error, DupsearchError) else type(error).__name__):
                    logging.getLogger("uvicorn.error").warning(last)

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
