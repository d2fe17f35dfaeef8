"""A simulated news site: a daily rhythm, new articles that fade, and one surge."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from pagecast.events import DEFAULT_SITE, Event, Events, Kind, Texts
from pagecast_models.core.arrays import Floats, Ints

SECTIONS = ("world", "business", "science", "sport", "culture")
FRONTS = ("/", *(f"/{section}/" for section in SECTIONS))
BLOCK_S = 600  # sessions are drawn a block at a time
FADE_S = 3 * 3600  # of an article's appeal
VIEWS_A_SESSION = 2.6  # what the walk of `_browse` comes to
SURGE_DELAY_S = 1200  # from the story's upload to its surge
REFERRERS = ("social.example",) * 7 + ("search.example",) * 2 + ("",)  # of the demos' surge
ASSETS = ("/static/site.css", "/static/site.js", "/static/logo.png")
AGENTS = tuple(
    f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{v}.0.0.0 Safari/537.36"
    for system in ("Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "Linux; Android 10; K")
    for v in range(120, 140)
)


def rhythm(time: float) -> float:
    """Activity through the day, with a mean of 1 and its peak at 14:00 UTC."""
    return float(1 + 0.7 * np.cos(2 * np.pi * (time / 86_400 - 14 / 24)))


def rise_and_fall(minutes: Floats) -> Floats:
    """Grow by 45% a minute for 12 minutes, hold for 5, then fall by 20% a minute."""
    return 1.45 ** (np.clip(minutes, 0, 12) - 12) * 0.8 ** np.maximum(minutes - 17, 0)


@dataclass
class NewsSite:
    """Call `until` with rising times. The events depend on the seed, not on those times."""

    start: int = 1_773_100_800  # 2026-03-10T00:00:00Z
    seed: int = 0
    sessions_per_minute: float = 30
    uploads_per_hour: float = 6
    surge_at: int | None = None  # when readers from outside start to rush to one story
    site: str = DEFAULT_SITE
    surge_page: str = "/science/comet-sighted"
    surge_shape: Callable[[Floats], Floats] = rise_and_fall  # share of its peak, by minute
    surge_size: float = 10  # its peak, as a multiple of `sessions_per_minute`
    surge_referrers: tuple[str, ...] = ("",)  # its readers come from each in turn; "" is none
    _future: Events = field(default_factory=lambda: Events.of([]))

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)
        self._drawn_to, self._visitors = self.start, 0
        self._pages = list(FRONTS)
        self._section, self._born = np.zeros(0, np.int64), np.zeros(0)
        self._appeal = np.zeros(0)
        count = int(self.uploads_per_hour * 12) + 5
        self._publish(self.start - np.sort(self._rng.uniform(0, 12 * 3600, count))[::-1])

    def until(self, end: float) -> Events:
        """The events before `end` that have not been given yet, in time order."""
        drawn = [self._future]
        while self._drawn_to < end:
            drawn += self._block(self._drawn_to)
            self._drawn_to += BLOCK_S
        events = Events.concat(drawn)
        events = events[np.argsort(events.time, kind="stable")]
        cut = int(np.searchsorted(events.time, end))
        self._future = events[cut:]
        return events[:cut]

    def _block(self, start: int) -> list[Events]:
        rng = self._rng
        expected = self.uploads_per_hour * rhythm(start) * BLOCK_S / 3600
        uploads = self._publish(np.sort(start + rng.integers(0, BLOCK_S, rng.poisson(expected))))
        count = rng.poisson(self.sessions_per_minute * rhythm(start) * BLOCK_S / 60)
        time = start + rng.uniform(0, BLOCK_S, count)
        door = rng.random(count)
        page = np.where(door < 0.45, rng.integers(1, len(FRONTS), count), self._articles(time))
        page[door < 0.35] = 0
        origin = np.full(count, "", object)

        if self.surge_at is not None:
            if start <= (born := self.surge_at - SURGE_DELAY_S) < start + BLOCK_S:
                uploads += self._publish(np.array([born]), self.surge_page)
            if self.surge_page in self._pages:
                rush = self._rush(start, self.surge_at)
                time = np.concatenate([time, rush])
                referrers = np.resize(np.array(self.surge_referrers, object), len(rush))
                origin = np.concatenate([origin, referrers])
                page = np.concatenate(
                    [page, np.full(len(rush), self._pages.index(self.surge_page))]
                )
        return [Events.of(uploads), *self._browse(time, page, origin)]

    def _rush(self, start: int, surge_at: int) -> Floats:
        """The times at which the surge's sessions begin."""
        second = np.arange(start, start + BLOCK_S)
        minutes = (second - surge_at) / 60
        height = self.surge_shape(np.maximum(minutes, 0))
        rate = np.where(minutes >= 0, height * self.surge_size * self.sessions_per_minute / 60, 0)
        return np.repeat(second, self._rng.poisson(rate)).astype(float)

    def _publish(self, times: Floats, name: str | None = None) -> list[Event]:
        sections = self._rng.integers(0, len(SECTIONS), len(times))
        uploads = []
        for time, section in zip(times.tolist(), sections.tolist(), strict=True):
            page = name or f"/{SECTIONS[section]}/story-{len(self._pages)}"
            title = page.rpartition("/")[2].replace("-", " ").capitalize()
            self._pages.append(page)
            uploads.append(Event(time, Kind.UPLOAD, site=self.site, page=page, title=title))
        self._section = np.concatenate([self._section, sections])
        self._born = np.concatenate([self._born, times])
        self._appeal = np.concatenate([self._appeal, self._rng.lognormal(0, 0.8, len(times))])
        return uploads

    def _articles(self, time: Floats, section: Ints | None = None) -> Ints:
        """An article for each reader, by its appeal now, mostly from `section` if given."""
        weight = self._appeal * np.exp((self._born - self._born.max()) / FADE_S)
        cumulative = np.cumsum(weight)
        # Articles are in order of birth, so those already published are a prefix.
        published = np.searchsorted(np.maximum.accumulate(self._born), time, "right")
        draws = self._rng.random((6, len(time))) * cumulative[published - 1]
        picks = np.searchsorted(cumulative, draws)
        fitting = 0 if section is None else np.argmax(self._section[picks] == section, axis=0)
        chosen: Ints = picks[fitting, np.arange(len(time))] + len(FRONTS)
        return chosen

    def _browse(self, time: Floats, page: Ints, origin: Texts) -> Iterator[Events]:
        """Walk each session from its entry page until it leaves."""
        rng, names = self._rng, np.array(self._pages, object)
        numbers = range(self._visitors, self._visitors + len(time))
        self._visitors += len(time)
        visitor = np.array([_address(number) for number in numbers], object)
        previous = np.zeros(len(time), np.int64)
        while len(time):
            requests = self._requests(np.floor(time), visitor, names[page])
            requests.origin[: len(origin)], origin = origin, origin[:0]  # of entry views only
            yield requests
            stays = rng.random(len(time)) < np.where(page < len(FRONTS), 0.8, 0.5)
            time, page, previous, visitor = (
                time[stays],
                page[stays],
                previous[stays],
                visitor[stays],
            )
            front = page < len(FRONTS)
            time = time + 2 + rng.lognormal(np.where(front, 2.7, 4.2), 0.9)
            section = np.where(front, page - 1, self._section[np.maximum(page - len(FRONTS), 0)])
            turn = rng.random(len(time))
            other_front = np.where(front, rng.integers(1, len(FRONTS), len(time)), section + 1)
            onward = np.where(turn < 0.2, other_front, self._articles(time, section))
            back = ~front & (turn > 0.55) & (previous < len(FRONTS))
            previous, page = page, np.where(back, previous, onward)

    def _requests(self, time: Floats, visitor: np.ndarray, page: np.ndarray) -> Events:
        """Each view, and its assets as one row of noise."""
        count = len(time)
        kind = np.repeat([Kind.VIEW, Kind.NOISE], count)
        amount = np.repeat([1, len(ASSETS)], count)
        blank, site = np.full(2 * count, "", object), np.full(2 * count, self.site, object)
        pages = np.concatenate([page, blank[:count]])
        return Events(
            np.tile(time, 2), kind, amount, site, np.tile(visitor, 2), pages, blank, blank
        )


def upload_history(site: NewsSite, days: int) -> Events:
    """Hourly counts of the site's uploads, for the days before it starts."""
    hours = range((site.start // 3600 - 24 * days) * 3600, site.start, 3600)
    means = [
        site.uploads_per_hour * rhythm(hour) * min((site.start - hour) / 3600, 1) for hour in hours
    ]
    counts = np.random.default_rng(site.seed).poisson(means).tolist()
    rows = zip(hours, counts, strict=True)
    return Events.of(Event(hour, Kind.UPLOAD, count, site.site) for hour, count in rows)


def traffic_history(site: NewsSite, days: int) -> Events:
    """The site's requests by the minute, for the days before it starts."""
    minutes = range(site.start - days * 86_400, site.start, 60)
    views = [site.sessions_per_minute * VIEWS_A_SESSION * rhythm(minute) for minute in minutes]
    counts = (1 + len(ASSETS)) * np.random.default_rng(site.seed).poisson(views)
    rows = zip(minutes, counts.tolist(), strict=True)
    return Events.of(Event(minute, Kind.TRAFFIC, count, site.site) for minute, count in rows)


def _address(number: int) -> str:
    return f"2001:db8::{number >> 16:x}:{number & 0xFFFF:x}"


def combined_log(events: Events) -> Iterator[str]:
    """The requests among simulated events, as nginx would log them."""
    stamps = {
        time: datetime.fromtimestamp(time, UTC).strftime("%d/%b/%Y:%H:%M:%S +0000")
        for time in set(events.time.tolist())
    }
    columns = (events.time, events.kind, events.visitor, events.page, events.origin)
    for time, kind, visitor, page, host in zip(*(one.tolist() for one in columns), strict=True):
        if kind <= Kind.NOISE:
            agent = AGENTS[int(visitor.rpartition(":")[2], 16) % len(AGENTS)]
            referrer = f"https://{host}/" if host else "-"
            for path in (page,) if kind == Kind.VIEW else ASSETS:
                request = f'"GET {path} HTTP/1.1" 200 {700 * len(path)}'
                yield f'{visitor} - - [{stamps[time]}] {request} "{referrer}" "{agent}"\n'
