"""Stored state in plain words, for `pagecast state`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pagecast.engine.forecaster import Forecaster
from pagecast.engine.messages import Lane
from pagecast.engine.requests import RequestForecaster
from pagecast.engine.router import Router
from pagecast.engine.tracker import Tracker
from pagecast.errors import PagecastError
from pagecast.events import Lines
from pagecast.records.base import moment
from pagecast_models.trails import NO_PAGE, Trails
from pagecast_models.units import WINDOW_S

Row = dict[str, object]


@dataclass
class Inspection:
    routers: list[Router]
    trackers: list[Tracker]
    forecaster: Forecaster
    units: list[Row] = field(default_factory=list)  # who holds what, in a cluster

    def overview(self) -> Row:
        lines = Lines()
        for router in self.routers:
            lines.add(router.lines)
        lanes = sorted({lane for tracker in self.trackers for lane in tracker.lanes})
        return {
            "lines": lines.read,
            "skipped": lines.skipped,
            "streams": [self._stream(lane) for lane in lanes],
            "units": self.units,
        }

    def sessions(self, site: str | None, top: int) -> Iterator[Row]:
        """Open sessions, the most recently active first."""
        for requests in self._sites(site):
            lane = Lane(requests.site, "requests")
            held = [one.lanes[lane].sessions.open for one in self.trackers if lane in one.lanes]
            trails = Trails.concat([Trails.empty(), *held])
            for row in np.argsort(-trails.time, kind="stable")[:top].tolist():
                pages = trails.pages[row][::-1]
                yield {
                    "site": requests.site,
                    "visitor": f"{trails.visitor[row]:016x}",
                    "last_view": moment(trails.time[row]),
                    "views": int(trails.depth[row]),
                    "last_pages": requests.visits.names(pages[pages != NO_PAGE]),
                }

    def pages(self, site: str | None, page: str | None, top: int) -> Iterator[Row]:
        """Transition counts and leave rates of one page, or of the busiest."""
        for requests in self._sites(site):
            forecast = requests.visits.forecast((WINDOW_S,))
            busiest = np.argsort(-forecast.mean[0], kind="stable")[:top].tolist()
            for name in [page] if page else [forecast.names[number] for number in busiest]:
                if profile := requests.visits.profile(name, top):
                    yield {"site": requests.site, "page": name, **vars(profile)}

    def _sites(self, site: str | None) -> list[RequestForecaster]:
        known = self.forecaster.requests
        if site is not None and site not in known:
            raise PagecastError(f"no requests of {site!r} are stored; see `pagecast state show`")
        return [known[name] for name in sorted(known) if site in (None, name)]

    def _stream(self, lane: Lane) -> Row:
        shares = [tracker.lanes[lane] for tracker in self.trackers if lane in tracker.lanes]
        return {
            **lane._asdict(),
            "through": moment(min(share.through for share in shares)),
            "events": sum(share.events for share in shares),
            "late": sum(share.late for share in shares),
            "views": sum(share.views for share in shares),
            "sessions": sum(share.sessions.started for share in shares),
            "open_sessions": sum(len(share.sessions.latest) for share in shares),
        }
