"""Pages for others to fetch: Speculation Rules for browsers, and a plain list for scripts.

Callers pass only public pages, as those of a warm record are. The URL policy is applied here.
"""

from collections.abc import Iterable
from urllib.parse import quote

from pagecast.engine.outputs.url_policy import fetchable
from pagecast.records import Warm
from pagecast.records.next_page import Candidate
from pagecast.settings.warming import WarmingSettings

MEDIA_TYPE = "application/speculationrules+json"
MAX_RULE_URLS = 50
MOST_EAGER = 3  # pages that a browser is told to prefetch at once


def as_url(page: str) -> str:
    """A page as it goes on the wire: escapes are kept, and what needs one gets one."""
    return quote(page, safe="/?%!$&'()*+,;=:@[]|")


def likeliest(record: Warm) -> list[str]:
    """A record's pages by the chance of a visit: a browser gains even from a cached page."""
    return [entry.page for entry in sorted(record.pages, key=lambda entry: -entry.probability)]


def least_probability(waste: float) -> float:
    """Above it, a prefetch is expected to gain, if serving a click is worth `waste` wasted ones."""
    return 1 / (1 + waste)


def worth_prefetching(candidates: Iterable[Candidate], settings: WarmingSettings) -> list[str]:
    least = least_probability(settings.prefetch_waste)
    return [candidate.page for candidate in candidates if candidate.probability >= least]


def speculation_rules(
    pages: Iterable[str], settings: WarmingSettings, eager: Iterable[str] = ()
) -> dict[str, object]:
    """`eager` pages are prefetched at once, and the rest when their link is hovered over."""
    at_once = _urls(eager, settings)[:MOST_EAGER]
    on_hover = [url for url in _urls(dict.fromkeys(pages), settings) if url not in at_once]
    lists = {"immediate": at_once, "moderate": on_hover[:MAX_RULE_URLS]}
    rules = [
        {"source": "list", "urls": urls, "relative_to": "document", "eagerness": eagerness}
        for eagerness, urls in lists.items()
        if urls
    ]
    return {"prefetch": rules}


def url_list(pages: Iterable[str], settings: WarmingSettings) -> str:
    """One a line: whole URLs if there is a target, else paths."""
    return "".join(f"{settings.target or ''}{url}\n" for url in _urls(pages, settings))


def _urls(pages: Iterable[str], settings: WarmingSettings) -> list[str]:
    return [as_url(page) for page in filter(fetchable(settings), pages)]
