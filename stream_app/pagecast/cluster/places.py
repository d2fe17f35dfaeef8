"""The two places where a state can be, with the same verbs: a folder, or a cluster."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pagecast.cluster import transfer
from pagecast.cluster.installation import Installation, connect
from pagecast.engine.stages.stage import STAGES
from pagecast.errors import PagecastError
from pagecast.settings import Settings
from pagecast.state.archive import Archive
from pagecast.state.inspection import Inspection, Row
from pagecast.state.journal import Durable
from pagecast.state.regroup import regroup_sites
from pagecast.state.reshard import join_forecasters
from pagecast.state.sqlite import SqliteStore, load_tasks

T = TypeVar("T")

FILES = "files"
OCCUPIED = "there is a state already; add --replace to discard it"


@dataclass
class Folder:
    """The `--state` of `pagecast run`."""

    path: Path
    settings: Settings

    def inspect(self) -> Inspection:
        archive = self.export()
        return Inspection(archive.routers, [archive.tracker], archive.forecaster)

    def export(self) -> Archive:
        with closing(SqliteStore(self.path, write=False)) as store:
            notes = None
            while notes != (notes := store.notes()):  # `run` may commit between the two reads
                tasks = load_tasks(store, self.settings, as_saved=True)
        router, tracker, forecaster = (task.operator for task in tasks)
        return Archive([router], tracker, forecaster, FILES, notes=notes)

    def restore(self, archive: Archive, replace: bool) -> None:
        with closing(SqliteStore(self.path, discard=replace)) as store:
            if store.load() and not replace:
                raise PagecastError(OCCUPIED)
            if archive.input != FILES:
                archive.hand_over(FILES, self.settings)
            operators = archive.routers[0], archive.tracker, archive.forecaster
            changes = {
                stage.name: Durable(stage, operator, self.settings).change()
                for stage, operator in zip(STAGES, operators, strict=True)
            }
            store.commit(changes, dict.fromkeys(store.notes(), b"") | archive.notes)


@dataclass
class Cluster:
    settings: Settings

    def load(self) -> list[transfer.Stored]:
        return self._run(transfer.load)

    def inspect(self) -> Inspection:
        stages = route, track, forecast = self.load()
        tasks: list[Row] = [
            {
                "task": stage.role.task(number),
                "owner": saved.head.owner.decode(),
                "offset": saved.head.offset,
                "bytes": sum(map(len, [saved.state.snapshot or b"", *saved.state.entries])),
            }
            for stage in stages
            for number, saved in enumerate(stage.saved)
        ]
        return Inspection(
            route.operators, track.operators, join_forecasters(forecast.operators), tasks
        )

    def export(self) -> Archive:
        return self._run(transfer.export)

    def restore(self, archive: Archive, replace: bool) -> None:
        async def install(installation: Installation) -> None:
            async with installation.locked():
                if await installation.layout() and not replace:
                    raise PagecastError(OCCUPIED)
                await installation.install(archive)

        regroup_sites(archive.routers, archive.tracker, archive.forecaster, self.settings)
        self._run(install)

    def skip_lost(self) -> dict[int, int]:
        return self._run(transfer.skip_lost)

    def _run(self, action: Callable[[Installation], Awaitable[T]]) -> T:
        results: list[T] = []  # asyncio.run formats what is returned: seconds, for a large state

        async def connected() -> None:
            async with connect(self.settings) as installation:
                results.append(await action(installation))

        asyncio.run(connected())
        return results[0]
