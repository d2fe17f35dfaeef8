"""Find a site's pages by any part of their names."""

from urllib.parse import unquote

import msgspec
import numpy as np

from pagecast.engine.stages.requests import RequestForecaster
from pagecast_models.stats.half_lives import DAY


class Match(msgspec.Struct, frozen=True):
    page: str
    views: float  # each counts half as much after a day
    exact: bool  # the text is its whole name


class Matches(msgspec.Struct, frozen=True):
    total: int
    pages: list[Match]


def _plain(name: str) -> str:
    """
    >>> _plain("/Caf%C3%A9/") == _plain("café")
    True
    """
    return unquote(name).casefold().strip("/") or name


def search(stream: RequestForecaster | None, text: str, skip: int, top: int) -> Matches:
    """The pages whose names hold every word of `text`: an exact match, then the most viewed."""
    if stream is None:
        return Matches(0, [])
    pages, words = stream.stats.pages, unquote(text).casefold().split()
    found = []
    for at in np.argsort(-pages.views[DAY], kind="stable").tolist():
        name = unquote(pages.names[at]).casefold()
        if all(word in name for word in words):
            exact = _plain(pages.names[at]) == _plain(text)
            found.append(Match(pages.names[at], round(float(pages.views[DAY, at]), 1), exact))
    found.sort(key=lambda match: (match.page != text, not match.exact))
    return Matches(len(found), found[skip : skip + top])
