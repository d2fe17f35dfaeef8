"""Uploads from polling the feeds and sitemaps in `input.feeds`."""

import logging
from dataclasses import dataclass, field
from math import inf

from pagecast.events import Batch, Event, Kind
from pagecast.ingest.classify.filter import Classifier
from pagecast.ingest.feeds.fetching import open_session
from pagecast.ingest.feeds.news import Memory
from pagecast.ingest.feeds.round import FeedReport, Round
from pagecast.ingest.homes import Homes
from pagecast.settings import Settings

log = logging.getLogger(__name__)


@dataclass
class FeedState:
    """Save it in one transaction with the events of the poll that led to it."""

    documents: dict[str, Memory] = field(default_factory=dict)  # by a digest of site and address


class FeedPoller:
    def __init__(self, settings: Settings, state: FeedState | None = None) -> None:
        self.state = state or FeedState()
        self._settings, self._classifier = settings.input, Classifier(settings)
        self._polled_at = -inf
        self._asked_at: dict[str, float] = {}
        self._problems: dict[int, str] = {}
        self._omissions: set[tuple[int, str]] = set()

    async def poll(self, now: float, homes: Homes | None = None) -> Batch:
        """What is new, if a poll is due. A feed that fails is logged and asked again next time.

        Each site with a feed that answered also gets a count of 0 at `now`, which moves its time.
        `state` is replaced as this returns, so a poll that is cancelled loses nothing.
        `homes` lets a feed that has no site join one that the logs have shown.
        """
        if not self._settings.feeds or 0 <= now - self._polled_at < self._settings.feed_every_s:
            return Batch.of()
        self._polled_at = now
        async with open_session() as session:
            round_ = Round(
                session, self._classifier, now, dict(self.state.documents), self._asked_at
            )
            for number, feed in enumerate(self._settings.feeds):
                is_waiting = round_.must_wait(url := feed.url.get_secret_value())
                report = await round_.read_feed(url, feed.site or "")
                if not is_waiting:
                    self._warn(number, report)
        self.state = FeedState({key: round_.documents[key] for key in sorted(round_.wanted)})
        self._asked_at = {key: at for key, at in self._asked_at.items() if key in round_.wanted}
        homes = homes or Homes()
        heard = {site or homes.site_of(linked, self._settings) for site, linked in round_.heard}
        ticks = [Event(now, Kind.UPLOAD, 0, site) for site in sorted(heard)]
        batch = Batch.of([*sorted(round_.events), *ticks])
        homes.place(batch.events, self._settings)
        return batch

    def _warn(self, number: int, report: FeedReport) -> None:
        """Each thing is said once, not at each poll."""
        if report.problem != self._problems.get(number, ""):
            log.warning("input.feeds[%d]: %s", number, report.problem or "it answers again")
        self._problems[number] = report.problem
        for omission in sorted(report.omissions):
            if (number, omission) not in self._omissions:
                self._omissions.add((number, omission))
                log.warning("input.feeds[%d]: %s", number, omission)
