"""Find a site's pages by any part of their names."""

from urllib.parse import unquote

import msgspec
import numpy as np

from pagecast.engine.stages.requests import RequestForecaster
from pagecast_models.stats.half_lives import DAY


class Match(msgspec.Struct, frozen=True):
    page: str
    views: float  # each counts half as much after a day
    exact: bool  # the text is its whole name, but for case, escapes and outer slashes


class Matches(msgspec.Struct, frozen=True):
    total: int
    pages: list[Match]


def _plain(name: str) -> str:
    """
    >>> _plain("/Caf%C3%A9/")
    '/café/'
    """
    return unquote(name).casefold()


def search(stream: RequestForecaster | None, text: str, skip: int, top: int) -> Matches:
    """The pages whose names hold every word of `text`: an exact match, then the most viewed."""
    if stream is None:
        return Matches(0, [])
    names, views, wanted = stream.stats.pages.names, stream.stats.pages.views[DAY], _plain(text)
    found, exact = np.argsort(-views, kind="stable").tolist(), set()
    if words := wanted.split():
        plain = list(map(_plain, names))
        for word in words:
            found = [at for at in found if word in plain[at]]
        exact = {at for at in found if plain[at].strip("/") == wanted.strip("/")}
        found.sort(key=lambda at: (names[at] != text, at not in exact))
    listed = found[skip : skip + top]
    return Matches(
        len(found), [Match(names[at], round(float(views[at]), 1), at in exact) for at in listed]
    )
