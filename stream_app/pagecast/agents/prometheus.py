"""Read traffic from Prometheus, in whichever process leads that duty: its history, then live."""

import logging
from dataclasses import dataclass

from pagecast.agents.feeds import FEEDS
from pagecast.errors import PagecastError
from pagecast.host import Host
from pagecast.ingest.prometheus import RANGE_S, complete_until, history_start, read_range
from pagecast.state.version import seal, unseal
from pagecast.support.service import Service

log = logging.getLogger(__name__)

READ_UNTIL = "prometheus"  # the note that says how far it has been read
RETRY_S = 10


@dataclass
class PrometheusPosition:
    read_until: int


class Prometheus(Service):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host, self._problem = host, ""
        self._read_until = 0  # as far as this process knows; another may have read further

    @Service.timer(1, exec_first=True)
    async def _poll(self) -> None:
        try:
            while self._host.settings.prometheus.url and await self._read_on():
                self._report("")
        except PagecastError as error:
            self._report(str(error))
            await self.sleep(RETRY_S)

    async def _read_on(self) -> bool:
        """Read the next range, if there is one."""
        host, settings = self._host, self._host.settings.prometheus
        if self.should_stop or not await host.leads(FEEDS):
            return False
        if (latest := complete_until(now := host.now(), settings)) <= self._read_until:
            return False
        saved = await host.recall(READ_UNTIL)
        start = self._read_until = (
            unseal(saved, PrometheusPosition).read_until if saved else history_start(now, settings)
        )
        if (end := min(start + RANGE_S, latest)) <= start:
            return False
        if lines := await read_range(start, end, settings):
            await host.submit(lines)
        await host.remember(READ_UNTIL, seal(PrometheusPosition(end)))
        if end == latest and not lines:
            raise PagecastError("prometheus.query finds nothing for the last minute")
        return True

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            log.warning(problem or "Prometheus answers again.")
        self._problem = problem
