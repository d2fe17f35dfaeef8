"""Simulated traffic of two sites, and what one undisturbed process makes of it."""

import json
from functools import cache

import msgspec
import numpy as np

from pagecast.demo.simulate import NewsSite
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Event, Events, Kind
from pagecast.ingest.formats.native import to_json
from pagecast.ingest.records import read_records
from pagecast.settings import Settings

SITES = "news.example.org", "shop.example.net"
START = NewsSite().start + 11 * 3600 + 1500
END = START + 3000


@cache
def simulated():
    """Native events in time order. They span the turn of an hour, for an `uploads` record."""
    sites = [
        NewsSite(START, seed, sessions_per_minute=12, uploads_per_hour=20, site=site)
        for seed, site in enumerate(SITES)
    ]
    events = Events.concat([site.until(END) for site in sites])
    return to_json(events[np.argsort(events.time, kind="stable")])


def closing(time=END + 90):
    """Counts of 0 that move every stream's time on. Each partition needs them."""
    kinds = Kind.TRAFFIC, Kind.UPLOAD
    return to_json(Events.of(Event(time, kind, 0, site) for site in SITES for kind in kinds)) * 20


def thirds(values):
    size = len(values) // 3
    return values[:size], values[size : 2 * size], values[2 * size :]


def by_id(values):
    """Records in JSON, as a dict. One that is sent again must be the same."""
    records = {}
    for record in map(json.loads, values):
        assert records.setdefault(record["id"], record) == record
    return records


def counts(summary):
    return summary.views, summary.sessions, summary.uploads


def undisturbed(values, settings=Settings()):  # noqa: B008
    """The records, by id, and the summary."""
    pipeline = Pipeline()
    records = pipeline.handle(Arrival(read_records(values, settings)[0]), settings)
    return by_id(map(msgspec.json.encode, records)), pipeline.summary()


@cache
def expected():
    records, summary = undisturbed(simulated() + closing())
    assert {"visits", "traffic", "uploads"} <= {record["type"] for record in records.values()}
    assert summary.views > 2000
    return records, summary
