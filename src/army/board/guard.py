"""Who may talk to the board. Every request passes here first, static files included."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from secrets import compare_digest, token_urlsafe

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from army.catalogue import Phrase, say
from army.home import replace_file

LARGEST_BODY = 256 * 1024
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "private, no-cache",
}


class Guard:
    """Lets in only requests that carry the secret: a project's set-up script can reach loopback and send any header."""

    def __init__(self, app: ASGIApp, port: int, note: Path) -> None:
        """`note` holds a hash of the secret for the next launch, which lets one open page carry on."""
        self._app = app
        self._host = "127.0.0.1" if port == 80 else f"127.0.0.1:{port}"
        self._origin = f"http://{self._host}"
        self._cookie = f"army_board_{port}"  # Browsers share cookies between ports.
        self._secret = token_urlsafe(32)
        self._last_launch = note.read_text(errors="replace") if note.exists() else ""
        replace_file(note, _hash(self._secret))

    @property
    def url(self) -> str:
        return f"{self._origin}/?key={self._secret}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, grant = Request(scope, receive), False

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if grant:
                    headers.append("set-cookie", f"{self._cookie}={self._secret}; Path=/; HttpOnly; SameSite=Lax")
            await send(message)

        cookie, reading = request.cookies.get(self._cookie, ""), request.method in ("GET", "HEAD")
        if refusal := self._foreign(request, reading):
            return await refusal(scope, receive, guarded)
        if reading and self._is_secret(request.query_params.get("key", "")):
            grant, self._last_launch = True, ""
            # The secret leaves the address bar, so that a copied link does not carry it.
            entry = RedirectResponse(request.url.remove_query_params("key"), 303)
            return await entry(scope, receive, guarded)
        if _hash(cookie) == self._last_launch:
            grant, self._last_launch = True, ""
        elif not self._is_secret(cookie):
            return await _refusal(Phrase("board.locked"), 401)(scope, receive, guarded)

        request.state.body = b""
        with suppress(ClientDisconnect):
            async for chunk in request.stream():
                request.state.body += chunk
                if len(request.state.body) > LARGEST_BODY:
                    return await _refusal(Phrase("board.too_long"), 413)(scope, receive, guarded)
            await self._app(scope, receive, guarded)
        return None

    def _foreign(self, request: Request, reading: bool) -> Response | None:
        if request.headers.getlist("host") != [self._host]:
            return PlainTextResponse(f"The board answers only at {self._origin}.\n", 403)
        if request.headers.get("origin", self._origin if reading else None) != self._origin:
            return PlainTextResponse("Only the board's own pages may ask that.\n", 403)
        return None

    def _is_secret(self, given: str) -> bool:
        return compare_digest(_hash(given), _hash(self._secret))


def _refusal(why: Phrase, status: int) -> Response:
    """In both languages, since nothing of the configuration is read for a request that is turned away."""
    return PlainTextResponse(f"{why}\n{say('zh', why)}\n", status)


def _hash(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
