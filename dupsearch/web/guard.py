"""What every request passes first: who may ask, how much they may send, and how many may wait."""

import hmac
import logging
import traceback
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 4_000_000
MAX_WAITING = 64
"""Requests that may be at work or in the queue. Reads and writes are counted apart."""
_READS = ("/api/query", "/api/score", "/api/screen")
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
_log = logging.getLogger("uvicorn.error")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def refusal(status: int, message: str) -> JSONResponse:
    headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}.get(status)
    return JSONResponse({"error": message.encode(errors="backslashreplace").decode()}, status, headers)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        self._waiting = {True: 0, False: 0}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        response = self._refuse_caller(scope["path"], Headers(scope=scope))
        if response := response or await self._admit(scope, receive, send_guarded):
            await response(scope, receive, send_guarded)

    def _refuse_caller(self, path: str, headers: Headers) -> JSONResponse | None:
        """Without a token, a foreign Host is a web page that has pointed its own name at this machine."""
        host, api = headers.get("host", ""), path.startswith("/api/")
        try:
            local, origin = is_loopback(urlsplit(f"//{host}").hostname or ""), urlsplit(headers.get("origin", ""))
        except ValueError:
            return refusal(400, "The Host or Origin header is not valid.")
        if not (local or self._token):
            return refusal(403, "This server answers to localhost alone. To use another name, give it a token.")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if ("origin" in headers and origin.netloc != host) or (api and foreign):
            return refusal(403, "Pages from other origins may not use this server.")
        if self._token and api and path != "/api/health":
            given = headers.get("authorization", "").encode("latin-1")
            if not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
                return refusal(401, "This server needs its token, as: Authorization: Bearer TOKEN")
        return None

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> JSONResponse | None:
        """The body comes first, so that a slow sender holds no place in the queue."""
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > MAX_BODY_BYTES:
                return refusal(413, f"The request is past the limit of {MAX_BODY_BYTES:,} bytes.")
        unread = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        reads = scope["method"] in ("GET", "HEAD") or scope["path"] in _READS
        if self._waiting[reads] >= MAX_WAITING:
            return refusal(503, "The server is overloaded. Try again shortly.")
        self._waiting[reads] += 1
        try:
            await self._app(scope, replay, send)
        except Exception as error:  # its message may quote a question, so the log gets the frames alone
            _log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        finally:
            self._waiting[reads] -= 1
        return None
