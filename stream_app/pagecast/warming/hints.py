"""Pages for others to fetch: Speculation Rules for browsers, and a plain list for scripts.

Callers pass only public pages, as those of a warm record are. The URL policy is applied here.
"""

from collections.abc import Iterable
from urllib.parse import quote

from pagecast.engine.outputs.url_policy import fetchable
from pagecast.records import Warm
from pagecast.settings.warming import WarmingSettings

MEDIA_TYPE = "application/speculationrules+json"
MAX_RULE_URLS = 50


def as_url(page: str) -> str:
    """A page as it goes on the wire: escapes are kept, and what needs one gets one."""
    return quote(page, safe="/?%!$&'()*+,;=:@[]|")


def likeliest(record: Warm) -> list[str]:
    """A record's pages by the chance of a visit: a browser gains even from a cached page."""
    return [entry.page for entry in sorted(record.pages, key=lambda entry: -entry.probability)]


def speculation_rules(pages: Iterable[str], settings: WarmingSettings) -> dict[str, object]:
    """A list rule would fetch every URL at once; `moderate` waits for a hover over its link."""
    urls = _urls(pages, settings)[:MAX_RULE_URLS]
    rule = {"source": "list", "urls": urls, "relative_to": "document", "eagerness": "moderate"}
    return {"prefetch": [rule] if urls else []}


def url_list(pages: Iterable[str], settings: WarmingSettings) -> str:
    """One a line: whole URLs if there is a target, else paths."""
    return "".join(f"{settings.target or ''}{url}\n" for url in _urls(pages, settings))


def _urls(pages: Iterable[str], settings: WarmingSettings) -> list[str]:
    return [as_url(page) for page in filter(fetchable(settings), pages)]
