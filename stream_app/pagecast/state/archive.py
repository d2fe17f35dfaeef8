"""A whole installation's state in one file, whatever number of tasks held it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import msgspec

from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.errors import PagecastError
from pagecast.events import Batch, Lines
from pagecast.records import Record, Summary
from pagecast.settings import Settings
from pagecast.state.version import MAGIC, sealed, unseal
from pagecast.support.atomic import replacing


@dataclass
class Archive:
    routers: list[Router]
    tracker: Tracker
    forecaster: Forecaster
    input: str = ""  # what the routers have been reading
    offsets: list[int] = field(default_factory=list)  # how far, if that is a topic
    notes: dict[str, bytes] = field(default_factory=dict)
    unsent: list[bytes] = field(default_factory=list)  # records, in JSON

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        return cls([pipeline.router], pipeline.tracker, pipeline.forecaster)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return unseal(path.read_bytes(), cls)
        except PagecastError as error:
            raise PagecastError(f"{path}: {error}") from error

    @staticmethod
    def check_target(path: Path) -> None:
        """Only an earlier archive may be overwritten."""
        if not path.parent.is_dir():
            raise PagecastError(f"there is no folder {path.parent}")
        if path.exists() and not (path.is_file() and _starts_like_state(path)):
            raise PagecastError(f"{path} exists and is no pagecast state; choose another file")

    def write(self, path: Path) -> None:
        """Only its owner may read it: it holds the key that visitors are hashed with."""
        self.check_target(path)
        with replacing(path, 0o600) as file:
            file.write(sealed(self))

    def summary(self) -> Summary:
        router = replace(self.routers[0], lines=self._lines())
        return Pipeline(router, self.tracker, self.forecaster).summary()

    def owe(self, records: Iterable[Record]) -> None:
        self.unsent += map(msgspec.json.encode, records)

    def hand_over(self, new_input: str, settings: Settings) -> None:
        """Prepare for other input: drop the offsets, and skip what is older than each stream."""
        for router in self.routers:
            router.parts = 1
            (batch,) = router.handle(Arrival(Batch.of(), ended=True), settings)
            for tally in self.tracker.handle(replace(batch, ended=False), settings):
                self.owe(self.forecaster.handle(tally, settings))
        counted = self.tracker.forget_input()
        self.routers = [Router(self.routers[0].key, lines=self._lines(), counted_through=counted)]
        self.input, self.offsets = new_input, []

    def _lines(self) -> Lines:
        lines = Lines()
        for router in self.routers:
            lines.add(router.lines)
        return lines


def _starts_like_state(path: Path) -> bool:
    with path.open("rb") as file:
        return MAGIC.startswith(file.read(len(MAGIC)))
