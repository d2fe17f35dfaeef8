"""A forecaster: for each stream its statistics, alerts and charts, and its models' weights."""

from msgspec import field

from pagecast.records import Alert, Traffic, Uploads, UploadsRevision, Visits
from pagecast.state.schema.base import NO_WEIGHTS, Stored, Stream, Upload, Weights
from pagecast.state.schema.messages import Amendment, Counts, Origins, Tick, Windows
from pagecast.state.schema.stats import Outages, SeriesHistory, SiteStats
from pagecast_models.core.arrays import Ids, Ints


class Merger(Stored):
    """Tallies that wait for the slowest tracker."""

    through: dict[int, int]  # by tracker
    counts: Counts
    windows: list[Windows]
    ticks: list[Tick]
    announced: list[Upload]
    amendments: list[Amendment]


class Series(Stored):
    name: str
    history: SeriesHistory
    dormant_at: int
    updates: dict[int, int]  # by the hour's start
    latest: Uploads | Traffic | None
    revised_at: int
    model: Weights = NO_WEIGHTS


class Coverage(Stored):
    """Which of a site's sources are silent."""

    sources: dict[str, Outages]
    level: float  # requests in a recent complete window
    estimated: Counts  # by source: what stands in for its requests in the history


class OpenAlert(Stored):
    alert: Alert
    expires_at: int


class Alerts(Stored):
    stream: str
    open: dict[str, OpenAlert]  # by subject, and for a page "page:NAME"
    resolved: list[Alert]


class BusiestPages(Stored):
    total: int
    pages: Ids
    views: Ints
    others_at_most: int


class Charts(Stored):
    """Dicts are keyed by the start of a window or step. A band is a mean, a low and a high."""

    began_at: int
    heard_until: int
    trimmed_at: int
    series_span_s: int
    counts: dict[int, int]
    views: dict[int, BusiestPages]
    origins: Origins
    outages: dict[int, int]  # the start, by the end
    series_bands: dict[int, tuple[float, float, float]]
    visit_bands: dict[int, dict[int, tuple[float, float, float]]]  # by horizon
    visits: list[Visits]
    revision: UploadsRevision | None
    alerts: list[Alert]


class Aliases(Stored):
    """Pages that were renamed, while open sessions may still give their old ids."""

    old: Ids
    new: Ids
    names: dict[int, str]
    until: int


class RequestStream(Stored):
    site: str
    time: int  # all before it has been counted
    heard_at: int
    silent_until: int
    trailing_s: float
    announced: list[str]  # pages uploaded in the open window
    late: list[Amendment]  # late views that wait for that window to close
    aliases: Aliases
    stats: SiteStats
    outage: Outages
    coverage: Coverage
    all_series: dict[str, Series] = field(name="series")
    alerts: Alerts
    history: Charts = field(name="charts")
    visits: Weights = NO_WEIGHTS
    next_pages: Weights = NO_WEIGHTS
    warm: Weights = NO_WEIGHTS
    scorer: Weights = field(name="scores", default=NO_WEIGHTS)


class UploadStream(Stored):
    site: str
    time: int
    trailing_s: float
    all_series: dict[str, Series] = field(name="series")
    alerts: Alerts
    history: Charts = field(name="charts")
    scorer: Weights = field(name="scores", default=NO_WEIGHTS)


class Forecaster(Stored):
    parts: int = field(name="trackers")
    mergers: dict[Stream, Merger]
    requests: dict[str, RequestStream]  # by site
    uploads: dict[str, UploadStream]
