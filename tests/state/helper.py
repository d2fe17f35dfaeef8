"""The three stages over a store, as `run` drives them; and the saved states of each format."""

import json
import tarfile
from functools import cache
from pathlib import Path

from pagecast.engine.messages import Arrival, RoutedBatch, Tally
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch
from pagecast.state.sqlite import SqliteStore, load_tasks
from pagecast.state.version import holds, unseal
from pagecast.support import codec


class Run:
    def __init__(self, settings, store=None):
        self.store = store or SqliteStore(None)
        self.restart(settings)

    def restart(self, settings):
        self.tasks = load_tasks(self.store, settings)

    def configure(self, settings):
        for task in self.tasks:
            task.settings = settings

    @property
    def pipeline(self):
        return Pipeline(*(task.operator for task in self.tasks))

    def site(self, name="default"):
        return self.pipeline.forecaster.requests[name]

    def step(self, events):
        """Commit some events, and return their records."""
        messages = [Arrival(events if isinstance(events, Batch) else Batch.of(events))]
        for task in self.tasks:
            messages = task.apply(messages)
        changes = {task.stage.name: task.change() for task in self.tasks}
        self.store.commit(changes, {})
        self.written = sum(
            len(change.snapshot or b"") + sum(map(len, change.entries))
            for change in changes.values()
        )
        return messages


def readable(entry):
    """A journal entry without its compression."""
    kind = next((kind for kind in (RoutedBatch, Tally) if holds(entry, kind)), None)
    return codec.encode(unseal(entry, kind)) if kind else entry


@cache
def _released(number):
    with tarfile.open(Path(__file__).parent / f"format_{number}/states.tar.xz") as tar:
        return {one.name: tar.extractfile(one).read() for one in tar if one.isfile()}


def released(name, number=1):
    """A file that make.py packed, as it was in the release of that format."""
    return _released(number)[name]


def released_folder(parent, number=1):
    """The `--state` of a `run` that was killed."""
    (parent / "run").mkdir()
    for name, data in _released(number).items():
        if name.startswith("run/"):
            (parent / name).write_bytes(data)
    return parent / "run"


@cache
def said(number=1):
    return json.loads(released("said.json", number))
