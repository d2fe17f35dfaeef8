"""The demos that go on until they are stopped."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing

from pagecast.agents.embedded import Embedded
from pagecast.agents.services import run_with_services
from pagecast.demo.simulate import NewsSite, upload_history
from pagecast.events import Batch, Events
from pagecast.settings import Settings
from pagecast.state.sqlite import SqliteStore

log = logging.getLogger(__name__)

SPEED = 60
HISTORY_S = 5 * 3600
SURGE_AFTER_S = 1200


class Simulation:
    """A source for `Embedded`: some history, then the present."""

    lag, positions = 0, None

    def __init__(self, seed: int, present: int, speed: float) -> None:
        self._speed, self._present = speed, present
        self._started: float | None = None
        start, surge_at = self._present - HISTORY_S, self._present + SURGE_AFTER_S
        self._site = NewsSite(start // 60 * 60, seed, surge_at=surge_at)
        self._history = [self._site.until(self._present)]
        self._history.append(upload_history(self._site, days=14))

    def now(self) -> float:
        """The clock stands still until the history has been read."""
        elapsed_s = 0 if self._started is None else time.monotonic() - self._started
        return self._present + self._speed * elapsed_s

    def poll(self) -> tuple[Batch, bool]:
        if self._history:
            return Batch.of(self._history.pop()), False
        self._started = self._started or time.monotonic()
        return Batch.of(self._site.until(self.now())), True


async def serve(seed: int, settings: Settings) -> None:
    log.info(
        f"A simulated news site, {SPEED} times as fast as life. "
        f"A surge begins in about {SURGE_AFTER_S // SPEED} s. Ctrl-C stops it."
    )
    simulation = Simulation(seed, NewsSite.start + 10 * 3600, SPEED)
    with closing(SqliteStore(None)) as store:
        host = Embedded(simulation, store, settings, now=simulation.now)
        await run_with_services(host, host)


def events(seed: int) -> Iterator[Events]:
    """In real time, for ever."""
    simulation = Simulation(seed, int(time.time()), speed=1)
    while True:
        batch, caught_up = simulation.poll()
        yield batch.events
        if caught_up:
            time.sleep(1)
