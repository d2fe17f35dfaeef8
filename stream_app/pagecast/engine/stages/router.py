"""The first stage: judge each event's time, hash its visitor, and address it to a tracker."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import count
from math import inf

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.ciphers.modes import ECB
from xxhash import xxh3_128_digest

from pagecast.engine.messages import (
    COUNTED,
    GRACE_S,
    Arrival,
    Counts,
    Load,
    RoutedBatch,
    Rows,
    Stream,
)
from pagecast.engine.stages.sites import Sites
from pagecast.engine.time.timestamps import TimestampCheck, Verdict
from pagecast.events import Events, Kind, Lines, Texts
from pagecast.settings import Settings
from pagecast_models.core.arrays import Bools, Ids
from pagecast_models.core.sorting import distinct
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.stats.trails import NO_PAGE, page_id

LONGEST_GAP_S = {"requests": DAY_S, "uploads": 90 * DAY_S}


@dataclass
class Router:
    """One for each input partition. Raw visitors go no further than `handle`."""

    key: bytes = field(repr=False)  # for hashing visitors; all routers must share it
    source: int = 0
    parts: int = 1  # how many trackers there are
    lines: Lines = field(default_factory=Lines)
    sites: Sites = field(default_factory=Sites)
    gates: dict[Stream, TimestampCheck] = field(default_factory=dict)
    held_names: dict[int, str] = field(default_factory=dict)
    busy_at: dict[Stream, float] = field(default_factory=dict)  # when its last events were read
    counted_through: dict[Stream, float] = field(default_factory=dict)  # by an imported state

    def handle(self, arrival: Arrival, settings: Settings) -> list[RoutedBatch]:
        """One parcel for each tracker, in the trackers' order."""
        now, events = arrival.read_at, arrival.batch.events
        self.lines.add(arrival.batch.lines)
        names = dict(self.held_names)
        streams = {
            stream: self._rows(part, names) for stream, part in self._streams(events, settings)
        }
        self.busy_at |= dict.fromkeys(streams, now or 0)
        # A stream that has gone quiet will bring no witness for the rows that its gate holds.
        quiet_by = (now or 0) - settings.forecast.idle_s if arrival.caught_up else -inf
        final = {stream for stream, at in self.busy_at.items() if arrival.ended or at <= quiet_by}
        for stream, gate in self.gates.items():
            if stream in final and gate.held is not None:
                streams.setdefault(stream, gate.held[:0])

        parcels = [
            RoutedBatch(self.source, {}, {}, now, False, arrival.ended) for _ in range(self.parts)
        ]
        for stream, rows in streams.items():
            rows = self._uncounted(stream, rows)
            # The requests' clock does not wait for the uploads' gate, so nor does this.
            if announced := _announced(rows, names):
                own = parcels[self.source % self.parts].loads
                own.setdefault(Stream(stream.site, "requests"), Load()).announced = announced
            verdict = self._admit(stream, rows, settings, now, stream in final)
            for parcel in parcels:
                parcel.readings[stream] = verdict.reading
            self._address(stream, verdict.on_time, names, parcels)

        held = [gate.held for gate in self.gates.values() if gate.held is not None]
        self.held_names = {page: names[page] for rows in held for page in rows.page.tolist()}
        for parcel in parcels:
            parcel.caught_up = arrival.caught_up and not held
        return parcels

    def _streams(self, events: Events, settings: Settings) -> Iterator[tuple[Stream, Events]]:
        admitted, refused = self.sites.split(
            events, settings.input.max_sites, settings.input.named_sites
        )
        self.lines.skip("too_many_sites", _accepted_lines(refused))
        for site, part in admitted.items():
            uploads = part.kind >= Kind.UPLOAD
            if not uploads.all():
                yield Stream(site, "requests"), part[~uploads] if uploads.any() else part
            if uploads.any():
                yield Stream(site, "uploads"), part[uploads]

    def _rows(self, events: Events, names: dict[int, str]) -> Rows:
        def named(pages: Collection[str]) -> Ids:
            ids = _page_ids(pages)
            names.update(zip(ids.tolist(), pages, strict=True))
            return ids

        viewing = slice(None) if (views := events.kind <= Kind.PREFETCH).all() else views
        visitor, referrer = np.zeros((2, len(events)), np.uint64)
        visitor[viewing] = self._hashed(events.visitor[viewing])
        referrer[viewing] = _ids(events.referrer[viewing], _page_ids)
        page, tick = _ids(events.page, named), np.zeros(len(events), np.int64)
        return Rows(events.time, events.kind, events.amount, visitor, page, referrer, tick)

    def _hashed(self, visitors: Texts) -> Ids:
        """Half of each digest's AES block: a keyed hash, at a third of the cost of BLAKE2."""
        digests = b"".join(map(xxh3_128_digest, map(str.encode, visitors.tolist())))
        cipher = Cipher(AES(sha256(self.key).digest()), ECB()).encryptor()
        return np.frombuffer(cipher.update(digests), "<u8")[::2]

    def _uncounted(self, stream: Stream, rows: Rows) -> Rows:
        if stream not in self.counted_through:
            return rows
        counted = rows.time <= self.counted_through[stream]
        self.lines.skip("already_counted", _accepted_lines(rows[counted]))
        return rows[~counted]

    def _admit(
        self, stream: Stream, rows: Rows, settings: Settings, now: float | None, final: bool
    ) -> Verdict:
        gate = self.gates.setdefault(stream, TimestampCheck(LONGEST_GAP_S[stream.kind]))
        grace_s = GRACE_S[stream.kind] if stream.kind == "uploads" else 0
        verdict = gate.admit(rows, settings.forecast.lateness_s, now, final, grace_s)
        self.lines.skip("late", _accepted_lines(verdict.late))
        self.lines.skip("wrong_clock", _accepted_lines(verdict.wrong_clock))
        return verdict

    def _address(
        self, stream: Stream, rows: Rows, names: dict[int, str], parcels: list[RoutedBatch]
    ) -> None:
        """Views go to their visitor's tracker. Counts add up anywhere, so they go to one."""
        if not len(rows):
            return
        own = parcels[self.source % self.parts].loads
        own.setdefault(stream, Load()).counts = _counts(rows)

        viewing, part = rows.kind <= Kind.PREFETCH, rows.visitor % np.uint64(self.parts)
        for number in distinct(part[viewing]):
            load = parcels[number].loads.setdefault(stream, Load())
            load.views = rows[viewing & (part == number)]
            load.names = {page: names[page] for page in distinct(load.views.page)}


def _ids(texts: Texts, identify: Callable[[Collection[str]], Ids]) -> Ids:
    """Identify each distinct text once."""
    column = texts.tolist()
    if not any(column):
        return identify([""]).repeat(len(column))
    firsts: dict[str, int] = {}  # the row in which each text is first seen
    first = np.fromiter(map(firsts.setdefault, column, count()), np.int64, len(column))
    ids = np.zeros(len(column), np.uint64)
    ids[first == np.arange(len(column))] = identify(firsts)
    return ids[first]


def _page_ids(pages: Collection[str]) -> Ids:
    return np.array([page_id(page) if page else NO_PAGE for page in pages], np.uint64)


def _announced(rows: Rows, names: dict[int, str]) -> list[tuple[float, str]]:
    at = np.flatnonzero((rows.kind == Kind.UPLOAD) & (rows.page != NO_PAGE) & (rows.amount > 0))
    pairs = zip(rows.time[at].tolist(), rows.page[at].tolist(), strict=True)
    return [(time, names[page]) for time, page in pairs]


def _counts(rows: Rows) -> Counts:
    chosen = {name: np.isin(rows.kind, kinds) for name, kinds in COUNTED.items()}
    return Counts({name: _by_window(rows, some) for name, some in chosen.items() if some.any()})


def _by_window(rows: Rows, chosen: Bools) -> dict[int, int]:
    starts, window = np.unique(rows.tick[chosen] // WINDOW_S * WINDOW_S, return_inverse=True)
    totals = np.bincount(window, rows.amount[chosen]).astype(np.int64)
    return dict(zip(starts.tolist(), totals.tolist(), strict=True))


def _accepted_lines(rows: Rows | Events) -> int:
    """Noise and prefetches were already counted as skipped, under their own reasons."""
    return int(((rows.kind != Kind.NOISE) & (rows.kind != Kind.PREFETCH)).sum())
