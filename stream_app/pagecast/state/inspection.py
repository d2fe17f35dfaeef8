"""Stored state in plain words, for `pagecast state`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pagecast.engine.messages import Stream
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.engine.time.sources import SourceClock
from pagecast.engine.time.watermark import Watermark
from pagecast.errors import PagecastError
from pagecast.events import Lines
from pagecast.records.base import moment
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.trails import NO_PAGE, Trails

Row = dict[str, object]


@dataclass
class Inspection:
    routers: list[Router]
    trackers: list[Tracker]
    forecaster: Forecaster
    tasks: list[Row] = field(default_factory=list)  # who holds what, in a cluster

    def overview(self) -> Row:
        lines = Lines()
        for router in self.routers:
            lines.add(router.lines)
        streams = sorted({stream for tracker in self.trackers for stream in tracker.streams})
        return {
            "lines": lines.read,
            "skipped": lines.skipped,
            "streams": [self._stream(stream) for stream in streams],
            "sources": self._sources(),
            "tasks": self.tasks,
        }

    def sessions(self, site: str | None, top: int) -> Iterator[Row]:
        """Open sessions, the most recently active first."""
        for requests in self._sites(site):
            stream = Stream(requests.site, "requests")
            held = [
                one.streams[stream].sessions.open for one in self.trackers if stream in one.streams
            ]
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

    def _sources(self) -> list[Row]:
        """Each as the router that heard it last saw it, with what all of them skipped."""
        heard: dict[str, list[SourceClock]] = defaultdict(list)
        for router in self.routers:
            for name, source in router.sources.known.items():
                heard[name].append(source)
        rows: list[Row] = []
        for name, views in sorted(heard.items()):
            last = max(views, key=lambda one: (one.heard_at, one.latest))
            skipped: Counter[str] = Counter()
            for one in views:
                skipped.update({reason: loss.lines for reason, loss in one.lost.items()})
            rows.append(
                {
                    "source": name,
                    "latest": moment(last.latest) if last.latest else None,
                    "read_at": moment(last.heard_at) if last.heard_at else None,
                    "behind_s": round(last.heard_at - last.latest) if last.heard_at else None,
                    "skipped": skipped,
                }
            )
        return rows

    def _stream(self, stream: Stream) -> Row:
        shares = [tracker.streams[stream] for tracker in self.trackers if stream in tracker.streams]
        watermarks = [one.watermarks.get(stream, Watermark(stream.kind)) for one in self.trackers]
        return {
            "site": stream.site,
            "stream": stream.kind,
            "through": moment(min(share.through for share in shares)),
            "events": sum(share.events for share in shares),
            "behind_s": round(max(one.trailing_s(one.heard_at) for one in watermarks)),
            "amended": sum(share.amended for share in shares),
            "late": sum(share.late for share in shares),
            "views": sum(share.views for share in shares),
            "sessions": sum(share.sessions.started for share in shares),
            "open_sessions": sum(len(share.sessions.latest) for share in shares),
        }
