"""Which pages may be requested on a visitor's behalf, judging by their URL alone."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from urllib.parse import unquote

from pagecast.settings.warming import WarmingSettings

MAX_LENGTH = 2000
MAX_DECODINGS = 3

# Another host, a template, a fragment, a way up the tree, or something that is not text.
_NOT_A_PATH = re.compile(r"^(?!/)|^//|[\\{}\x00-\x1f\x7f-\x9f\u2028\u2029]|/\.\.?([/;?]|$)")

# These name a whole segment or parameter, so that /news/cart-horse-wins is still an article.
_ACTIONS = (
    "account|accounts|activate|admin|administrator|adminpanel|auth|basket|callback|cancel|cart"
    "|checkout|confirm|cron|delete|destroy|forgotpassword|invite|login|lostpassword|magiclink"
    "|myaccount|oauth|oauth2|password|passwordreset|phpmyadmin|remove|reset|resetpassword|saml"
    "|shoppingcart|signin|sso|token|verify|verifyemail|vote|wpadmin|wpcron|wplogin|xmlrpc"
)
_ACTION = re.compile(rf"[/?&;=]({_ACTIONS})(\.\w+)?([/?&;=]|$)")
_ANYWHERE = re.compile(
    r"(?<![a-z])((log|sign)[-_]?(out|off)|unsubscribe|(add|remove)[-_]?(to|from)[-_]?"
    r"(cart|basket|bag|wishlist))(?![a-z])"
)
_PARAMETER = re.compile(
    r"[?&;]([^=&;?]*(token|nonce|secret|passw|signature|session|sessid|csrf|apikey|accesskey)"
    r"[^=&;?]*|action|code|do|email|hash|jwt|key|otp|removeitem|sid|sig|ticket)="
)
# A UUID, a long hexadecimal number, a JSON Web Token, or a long run of mixed case and digits.
_TOKEN = re.compile(
    r"(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{24})|eyJ[\w-]{8,}\."
    r"|[A-Za-z0-9]{32}"
    r"|(?=[a-zA-Z]*\d+[a-zA-Z]+\d)(?=[a-z0-9]*[A-Z])(?=[A-Z0-9]*[a-z])[A-Za-z0-9]{16}",
    re.ASCII,
)


def may_fetch(page: str, settings: WarmingSettings) -> bool:
    """`allow` makes exceptions to the built-in words, but not to `deny` or to malformed paths."""
    if len(page) > MAX_LENGTH or "#" in page:
        return False
    # Each proxy on the way may decode the path once more, so every reading of it must be safe.
    readings = [page]
    while (decoded := unquote(readings[-1])) != readings[-1]:
        if len(readings) > MAX_DECODINGS:
            return False
        readings.append(decoded)
    if any(_NOT_A_PATH.search(text) or _matches(text, settings.deny) for text in readings):
        return False
    return _matches(page, settings.allow) or not any(map(_looks_private, readings))


@lru_cache(maxsize=8)
def fetchable(settings: WarmingSettings) -> Callable[[str], bool]:
    """`may_fetch`, with a memory of its answers."""
    return lru_cache(maxsize=2**14)(partial(may_fetch, settings=settings))


def _matches(page: str, patterns: tuple[str, ...]) -> bool:
    """`*` stands for anything. Letter case and doubled slashes do not count."""
    page = re.sub("//+", "/", page).lower()
    return any(fnmatchcase(page, re.sub(r"[?\[]", r"[\g<0>]", one.lower())) for one in patterns)


def _looks_private(page: str) -> bool:
    lower = page.lower()
    joined = lower.replace("-", "").replace("_", "")
    return bool(
        _ANYWHERE.search(lower)
        or _ACTION.search(joined)
        or _PARAMETER.search(joined)
        or _TOKEN.search(page)
    )
