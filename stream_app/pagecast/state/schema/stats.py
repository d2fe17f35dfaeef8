"""What has been observed of a site's pages, and of its series."""

from msgspec import field

from pagecast.state.schema.base import Stored
from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.stats.tally import AnyInts


class Pages(Stored):
    """In order of id. Other tables give a page by its position here."""

    names: list[str]
    ids: Ids
    public: Bools
    first_seen: Ints  # in seconds of the site's uptime: 60 (`windows` + `silent`)
    last_seen: Ints
    windows: Ints  # that had a view of it
    views: Floats  # [half-life, page]
    entries: Floats  # [half-life, page]: the views that began a session
    departures: Floats  # [half-life, page]: those that led to a click
    stays: Floats  # [phase, page]: departures, by how long the reader stayed
    undecided: Floats  # [phase, page]: views whose click would be yet to come


class Transitions(Stored):
    """In order of target, then source."""

    source: Ints
    target: Ints
    counts: Floats  # [half-life, transition]


class Presence(Stored):
    """Open sessions, by their latest page and the ten seconds in which they opened it."""

    page: Ints
    since: Ints
    sessions: Ints


class NewPages(Stored):
    ids: Ids
    age: Ints  # in windows
    views: Floats


class ColdStart(Stored):
    followed: NewPages = field(name="new_pages")
    curves: dict[str, Floats]  # by section, or "*" for the site: [(views, uploads), age]


class MinuteViews(Stored):
    pages: Ids
    views: Ints


class RecentViews(Stored):
    minutes: list[MinuteViews]  # oldest first


class RisenPages(Stored):
    ids: Ids
    per_session: Floats  # its views before the rise, for each session that began elsewhere
    began: Ints  # in `SiteStats.windows`
    last: Ints


class Rises(Stored):
    risen: RisenPages
    peaks: dict[int, float]  # the highest share of the site's views, by `SiteStats.windows` // 60


class PrivatePages(Stored):
    """Those that too few have opened for them to be shown to others."""

    visitors: dict[int, dict[int, int]]  # when, by page and visitor


class SiteStats(Stored):
    """Decayed counts. The axes are stored with them, so a release may choose others."""

    half_lives_s: list[float]
    phases_s: list[float]  # the mean stay of each kind of reader
    counted_in: int  # all counts are as of this one of `windows`; a later view counts more than 1
    time: int
    in_outage: bool
    pages: Pages
    transitions: Transitions
    presence: Presence
    cold_start: ColdStart
    recent: RecentViews
    rises: Rises
    private: PrivatePages
    clicks: int  # ever made
    totals: Floats  # [half-life, (views, pages' first views)], evicted pages' too
    windows: int  # counted so far
    silent: int  # windows without a view since then


class Outages(Stored):
    """The rate of requests a window, against which a silence is judged."""

    rate: float
    noise: float
    weight: float
    previous: int
    missed: float
    silent_since: int | None
    ongoing: bool
    silences: list[tuple[int, int]]
    rested: int  # silent windows that `rate`, `noise` and `weight` do not allow for yet


class SeriesHistory(Stored):
    """Counts up to `end`, newest last. -1 was not seen."""

    end: int
    hours: Ints  # whole hours
    minutes: AnyInts  # of the latest of those hours
    open: list[int]  # the minutes of the hour under way
