"""Who may ask what. Every request passes through here.

The token opens everything. Without it, a program on this machine may read totals; a page in
a browser may not, unless this server served it.
"""

import hmac
import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pagecast.settings.web import WebSettings
from pagecast.web.replies import refuse

OPEN = re.compile(r"/|/healthz|/readyz|/static/.*")  # these say nothing about any site
# Any other name could be a stranger's, pointed at this machine after its page has loaded.
LOOPBACK_NAME = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
RESPONSE_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"object-src 'none'; require-trusted-types-for 'script'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),
]


def from_another_origin(headers: Headers) -> bool:
    """Whether a browser sent this for another origin's page. Following a link is allowed."""
    if "sec-fetch-site" in headers:
        own = headers["sec-fetch-site"] in ("same-origin", "none")
        return not own and ("origin" in headers or headers.get("sec-fetch-dest") != "document")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def token_needed(settings: WebSettings, what: str) -> HTTPException:
    if settings.token is None:
        return HTTPException(403, f"{what} needs a token; set web.token")
    detail = f"{what} needs the header `Authorization: Bearer TOKEN`, with the value of web.token"
    return HTTPException(401, detail, {"www-authenticate": "Bearer"})


class Guard:
    """ASGI middleware. It leaves `has_token` in the scope for routes that need more."""

    def __init__(self, app: ASGIApp, settings: WebSettings, loopback: bool) -> None:
        self.app, self.settings, self.loopback = app, settings, loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *RESPONSE_HEADERS]
            await send(message)

        headers = Headers(scope=scope)
        scope["has_token"] = self._has_token(headers)
        refusal = self._refusal(scope, headers)
        await (refuse(refusal) if refusal else self.app)(scope, receive, send_with_headers)

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        return (
            self.settings.token is not None
            and scheme.lower() == "bearer"
            and hmac.compare_digest(
                offered.strip().encode(), self.settings.token.get_secret_value().encode()
            )
        )

    def _refusal(self, scope: Scope, headers: Headers) -> HTTPException | None:
        if from_another_origin(headers):
            return HTTPException(403, "pages of other origins may not use this server")
        if scope["has_token"]:
            return None
        if scope["method"] not in ("GET", "HEAD"):
            return token_needed(self.settings, "writing")
        if OPEN.fullmatch(scope["path"]):
            return None
        if not self.loopback:
            return token_needed(self.settings, "reading over the network")
        if not LOOPBACK_NAME.fullmatch(headers.get("host", "")):
            return token_needed(self.settings, "reading by a name other than localhost")
        return None
