"""Add the planned events that were posted to those of the settings, in every process."""

from contextlib import suppress

from pagecast.errors import Unavailable
from pagecast.host import Host
from pagecast.state.planned import PLANNED, with_posted
from pagecast.support.service import Service


class PostedEvents(Service):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host, self._note = host, b""

    async def on_start(self) -> None:
        await self._read()

    @Service.timer(1)
    async def _follow(self) -> None:
        await self._read()

    async def _read(self) -> None:
        with suppress(Unavailable):
            if (note := await self._host.recall(PLANNED)) and note != self._note:
                self._host.settings = with_posted(self._host.settings, note)
                self._note = note
