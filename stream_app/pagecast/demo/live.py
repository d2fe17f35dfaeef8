"""The demos that go on until they are stopped."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from pagecast.agents.embedded import Embedded
from pagecast.agents.services import run_with_services
from pagecast.alerts.wording import stage
from pagecast.demo.simulate import REFERRERS, NewsSite, traffic_history, upload_history
from pagecast.events import Batch, Events
from pagecast.host import Host
from pagecast.settings import Settings, changed
from pagecast.state.sqlite import SqliteStore

log = logging.getLogger(__name__)

SPEED = 30
SPEED_WHILE_PREDICTED = 4  # that phase lasts a minute or two, and should be long enough to read
HISTORY_S = 4 * 3600
SURGE_AFTER_S = 300
CAPACITY = 1500  # requests a minute


class Simulation:
    """A source for `Embedded`: some history, then the present."""

    lag, positions = 0, None

    def __init__(self, seed: int, present: int) -> None:
        self.speed: Callable[[], float] = lambda: 1
        self._clock = float(present), 0.0, 0.0  # its time, when it was that, and its speed since
        start, surge_at = (present - HISTORY_S) // 60 * 60, present + SURGE_AFTER_S
        self._site = site = NewsSite(start, seed, surge_at=surge_at, surge_referrers=REFERRERS)
        self._history = [site.until(present), traffic_history(site, 3), upload_history(site, 14)]

    def now(self) -> float:
        """The clock stands still until the history has been read."""
        was, at, speed = self._clock
        return was + speed * (time.monotonic() - at)

    def poll(self) -> tuple[Batch, bool]:
        if self._history:
            return Batch.of(self._history.pop()), False
        (was, at, speed), now = self._clock, time.monotonic()
        self._clock = was + speed * (now - at), now, self.speed()
        return Batch.of(self._site.until(self.now())), True


def speed(host: Host) -> float:
    streams = (site.requests for site in host.sites.values() if site.requests)
    stages = (stage(alert) for stream in streams for alert in stream.alerts.firing)
    return SPEED_WHILE_PREDICTED if "predicted" in stages else SPEED


async def serve(seed: int, settings: Settings) -> None:
    log.info(
        f"A simulated news site, {SPEED} times as fast as life, and slower while a spike is "
        f"predicted. A surge begins in about {SURGE_AFTER_S // SPEED} s. Ctrl-C stops it."
    )
    traffic = settings.alerts.traffic.model_copy(update={"capacity": CAPACITY})
    settings = changed(settings, "alerts", traffic=traffic)
    simulation = Simulation(seed, NewsSite.start + 10 * 3600)
    with closing(SqliteStore(None)) as store:
        host = Embedded(simulation, store, settings, now=simulation.now)
        simulation.speed = partial(speed, host)
        await run_with_services(host, host)


def events(seed: int) -> Iterator[Events]:
    """In real time, for ever."""
    simulation = Simulation(seed, int(time.time()))
    while True:
        batch, caught_up = simulation.poll()
        yield batch.events
        if caught_up:
            time.sleep(1)
