"""The visit model's answers to queries. Every dict of pages has the largest value first."""

from dataclasses import dataclass

from pagecast_models.core.arrays import Floats, Ids


@dataclass(frozen=True)
class PageMeans:
    """Expected views of every known page. It is shared between callers: do not change it."""

    ids: Ids  # sorted
    names: list[str]
    mean: Floats  # [horizon, page]


@dataclass(frozen=True)
class Sources:
    """A page's expected views, by the step that brings them."""

    arrivals: float  # sessions that begin on the page
    pages: dict[str, float]  # clicks from each of these
    elsewhere: float  # clicks from any other page


@dataclass(frozen=True)
class Whereabouts:
    """A row of P(t): where a visitor is, some time after opening a page."""

    pages: dict[str, float]
    elsewhere: float  # on any other page
    left: float  # has made the session's last click


@dataclass(frozen=True)
class Flow:
    source: str
    target: str
    per_minute: float


@dataclass(frozen=True)
class PageProfile:
    """What has been learned of one page. Counts fade with age, so they are not whole."""

    views: float
    exit_probability: float
    leave_rate_per_s: float  # one over the mean stay of those who click on
    transitions: dict[str, float]  # clicks to each page
