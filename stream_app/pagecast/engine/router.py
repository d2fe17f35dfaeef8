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

from pagecast.engine.gate import Gate, Verdict
from pagecast.engine.messages import GRACE_S, Arrival, Counts, Lane, Load, Parcel, Rows
from pagecast.engine.sites import Sites
from pagecast.events import Events, Kind, Lines, Texts
from pagecast.settings import Settings
from pagecast_models.arrays import Bools, Ids
from pagecast_models.sorting import distinct
from pagecast_models.trails import NO_PAGE, page_id
from pagecast_models.units import DAY_S, WINDOW_S

LONGEST_GAP_S = {"requests": DAY_S, "uploads": 90 * DAY_S}


@dataclass
class Router:
    """One for each input partition. Raw visitors go no further than `handle`."""

    key: bytes = field(repr=False)  # for hashing visitors; all routers must share it
    source: int = 0
    parts: int = 1  # how many trackers there are
    lines: Lines = field(default_factory=Lines)
    sites: Sites = field(default_factory=Sites)
    gates: dict[Lane, Gate] = field(default_factory=dict)
    held_names: dict[int, str] = field(default_factory=dict)
    busy_at: dict[Lane, float] = field(default_factory=dict)  # when its last events were read
    counted_through: dict[Lane, float] = field(default_factory=dict)  # by an imported state

    def handle(self, arrival: Arrival, settings: Settings) -> list[Parcel]:
        """One parcel for each tracker, in the trackers' order."""
        now, events = arrival.read_at, arrival.batch.events
        self.lines.add(arrival.batch.lines)
        names = dict(self.held_names)
        lanes = {lane: self._rows(part, names) for lane, part in self._lanes(events, settings)}
        self.busy_at |= dict.fromkeys(lanes, now or 0)
        # A lane that has gone quiet will bring no witness for the rows that its gate holds.
        quiet_by = (now or 0) - settings.forecast.idle_s if arrival.caught_up else -inf
        final = {lane for lane, at in self.busy_at.items() if arrival.ended or at <= quiet_by}
        for lane, gate in self.gates.items():
            if lane in final and gate.held is not None:
                lanes.setdefault(lane, gate.held[:0])

        parcels = [
            Parcel(self.source, {}, {}, now, False, arrival.ended) for _ in range(self.parts)
        ]
        for lane, rows in lanes.items():
            rows = self._uncounted(lane, rows)
            # The requests' clock does not wait for the uploads' gate, so nor does this.
            if announced := _announced(rows, names):
                own = parcels[self.source % self.parts].loads
                own.setdefault(Lane(lane.site, "requests"), Load()).announced = announced
            verdict = self._admit(lane, rows, settings, now, lane in final)
            for parcel in parcels:
                parcel.readings[lane] = verdict.reading
            self._address(lane, verdict.on_time, names, parcels)

        held = [gate.held for gate in self.gates.values() if gate.held is not None]
        self.held_names = {page: names[page] for rows in held for page in rows.page.tolist()}
        for parcel in parcels:
            parcel.caught_up = arrival.caught_up and not held
        return parcels

    def _lanes(self, events: Events, settings: Settings) -> Iterator[tuple[Lane, Events]]:
        admitted, refused = self.sites.split(
            events, settings.input.max_sites, settings.input.named_sites
        )
        self.lines.skip("too_many_sites", _accepted_lines(refused))
        for site, part in admitted.items():
            uploads = part.kind >= Kind.UPLOAD
            if not uploads.all():
                yield Lane(site, "requests"), part[~uploads] if uploads.any() else part
            if uploads.any():
                yield Lane(site, "uploads"), part[uploads]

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

    def _uncounted(self, lane: Lane, rows: Rows) -> Rows:
        if lane not in self.counted_through:
            return rows
        counted = rows.time <= self.counted_through[lane]
        self.lines.skip("already_counted", _accepted_lines(rows[counted]))
        return rows[~counted]

    def _admit(
        self, lane: Lane, rows: Rows, settings: Settings, now: float | None, final: bool
    ) -> Verdict:
        gate = self.gates.setdefault(lane, Gate(LONGEST_GAP_S[lane.stream]))
        grace_s = GRACE_S[lane.stream] if lane.stream == "uploads" else 0
        verdict = gate.admit(rows, settings.forecast.lateness_s, now, final, grace_s)
        self.lines.skip("late", _accepted_lines(verdict.late))
        self.lines.skip("wrong_clock", _accepted_lines(verdict.wrong_clock))
        return verdict

    def _address(
        self, lane: Lane, rows: Rows, names: dict[int, str], parcels: list[Parcel]
    ) -> None:
        """Views go to their visitor's tracker. Counts add up anywhere, so they go to one."""
        if not len(rows):
            return
        own = parcels[self.source % self.parts].loads
        updates = rows.kind == Kind.UPDATE
        counts = Counts(_by_window(rows, ~updates), _by_window(rows, updates))
        own.setdefault(lane, Load()).counts = counts

        viewing, part = rows.kind <= Kind.PREFETCH, rows.visitor % np.uint64(self.parts)
        for number in distinct(part[viewing]):
            load = parcels[number].loads.setdefault(lane, Load())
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


def _by_window(rows: Rows, chosen: Bools) -> dict[int, int]:
    starts, window = np.unique(rows.tick[chosen] // WINDOW_S * WINDOW_S, return_inverse=True)
    totals = np.bincount(window, rows.amount[chosen]).astype(np.int64)
    return dict(zip(starts.tolist(), totals.tolist(), strict=True))


def _accepted_lines(rows: Rows | Events) -> int:
    """Noise and prefetches were already counted as skipped, under their own reasons."""
    return int(((rows.kind != Kind.NOISE) & (rows.kind != Kind.PREFETCH)).sum())
