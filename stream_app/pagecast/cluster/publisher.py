"""After a forecaster's commits, update what others read: the API's models and the plain keys."""

import logging
import time
from functools import partial
from math import inf

from pagecast.agents.publish import Copier, encoded
from pagecast.cluster.installation import Installation
from pagecast.cluster.task import Link, Task
from pagecast.state.connection import Forbidden
from pagecast.state.plain_keys import PlainKeys
from pagecast.state.plain_tables import tables_of

log = logging.getLogger(__name__)

PUBLISHED_BYTES_PER_S = 4e6
BACKLOG_PUBLISH_S = 10  # between two publications while history is being read
BACKLOG_ENDS_S = 2  # after its last tally


class Publisher:
    """Of one task, for as long as this worker holds it."""

    def __init__(self, link: Link, installation: Installation, name: str) -> None:
        self._link, self._installation, self._name = link, installation, name
        self._copier = Copier(encoded, PUBLISHED_BYTES_PER_S)
        self._keys: dict[str, PlainKeys] = {}  # by site
        self._minutes: dict[str, int] = {}  # that each site's keys are current to
        self._forbidden = False
        self._published_at = self._backlog_at = -inf

    async def publish(self, task: Task, is_history: bool) -> None:
        """Call it after each batch, even an empty one."""
        now = time.monotonic()
        if is_history:
            self._backlog_at = now
        if now - self._backlog_at < BACKLOG_ENDS_S and now - self._published_at < BACKLOG_PUBLISH_S:
            return
        copies = await self._link.engine.call(self._copier.copies, task.state.operator)
        for stream, model in copies.items():
            await self._installation.shared.publish(stream, model)
        if not self._forbidden:
            try:
                await self._write_keys(task)
            except Forbidden as error:
                self._forbidden = True
                log.warning("The plain keys of %s are not kept: %s", self._name, error)
        self._published_at = time.monotonic()

    async def _write_keys(self, task: Task) -> None:
        link, horizons_s = self._link, self._link.settings.forecast.horizons_s
        confirm = partial(link.store.confirm, self._name, task.head)
        for name, site in task.state.operator.requests.items():
            if self._minutes.get(name, 0) != site.stats.time:
                if name not in self._keys:
                    self._keys[name] = PlainKeys(self._installation.redis, name)
                tables = await link.engine.call(tables_of, site, horizons_s)
                await self._keys[name].write(tables, confirm)
                self._minutes[name] = site.stats.time
