"""The first stage: check each event and its time, hash its visitor, and send it to a tracker."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from io import BytesIO
from itertools import count
from math import inf

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.ciphers.modes import ECB
from xxhash import xxh3_128_digest

from pagecast.engine.messages import Arrival, Load, RoutedBatch, Rows, Stream
from pagecast.engine.stages.counting import counted
from pagecast.engine.stages.sites import Sites
from pagecast.engine.time.jumps import Jumps
from pagecast.engine.time.sources import SourceClocks
from pagecast.engine.time.timestamps import TimestampCheck
from pagecast.engine.time.watermark import BACKFILL_SKEW_S
from pagecast.events import (
    SKIPPED_KINDS,
    Events,
    Kind,
    Lines,
    Texts,
    grouped,
    is_upload,
    source_name,
)
from pagecast.settings import Settings
from pagecast_models.core.arrays import Ids, Ints
from pagecast_models.core.sorting import distinct
from pagecast_models.core.units import DAY_S
from pagecast_models.stats.trails import NO_PAGE, page_id

LONGEST_GAP_S = {"requests": DAY_S, "uploads": 90 * DAY_S}


@dataclass
class Router:
    """One for each input partition. Raw visitors go no further than `handle`."""

    key: bytes = field(repr=False)  # for hashing visitors; all routers must share it
    partition: int = 0
    parts: int = 1  # how many trackers there are
    lines: Lines = field(default_factory=Lines)
    sources: SourceClocks = field(default_factory=SourceClocks)
    sites: Sites = field(default_factory=Sites)
    checks: dict[Stream, TimestampCheck] = field(default_factory=dict)
    held_names: dict[int, str] = field(default_factory=dict)  # of what the checks hold
    counted_through: dict[Stream, float] = field(default_factory=dict)  # by an imported state

    def handle(self, arrival: Arrival, settings: Settings) -> list[RoutedBatch]:
        """One batch for each tracker, in the trackers' order."""
        now, names = arrival.read_at, dict(self.held_names)
        events, sites = self._receive(arrival, settings)
        streams = dict(_streams(self._rows(events, names), sites)) if sites else {}

        # A stream that has gone quiet will bring nothing to confirm the jump that its check holds.
        quiet_s = max(settings.forecast.idle_s, BACKFILL_SKEW_S)
        quiet_by = (now or 0) - quiet_s if arrival.caught_up else -inf
        final = set(streams) if arrival.ended else set()
        for stream, check in self.checks.items():
            is_quiet = stream not in streams and (arrival.ended or check.heard_at <= quiet_by)
            if is_quiet and check.held is not None:
                streams[stream] = check.held[:0]
                final.add(stream)

        batches = [
            RoutedBatch(self.partition, {}, {}, now, False, arrival.ended)
            for _ in range(self.parts)
        ]
        own = batches[self.partition % self.parts].loads  # counts add up anywhere, so go to one
        for stream, arrived in streams.items():
            rows = self._uncounted(stream, arrived)
            # The requests stream hears of uploaded pages at once, before their timestamp check.
            if announced := _announced(rows, names):
                own.setdefault(Stream(stream.site, "requests"), Load()).announced = announced
            if stream not in self.checks:
                self.checks[stream] = TimestampCheck(Jumps(LONGEST_GAP_S[stream.kind]))
            check = self.checks[stream]
            verdict = check.admit(rows, settings.forecast.lateness_s, now, stream in final)
            for reason, lost in verdict.skipped.items():
                for number in distinct(lost.source):
                    self._skip(reason, names[number], lost.kind[lost.source == number], now)
            for batch in batches:
                batch.readings[stream] = verdict.reading
            if len(verdict.accepted):
                load = own.setdefault(stream, Load())
                load.counts, load.late = counted(verdict.accepted, names, by_source=bool(now))
                self._address(stream, verdict.accepted, names, batches)

        held = [check.held for check in self.checks.values() if check.held is not None]
        columns = (column for rows in held for column in (rows.page, rows.source, rows.origin))
        ids = (number for column in columns for number in distinct(column))
        self.held_names = {number: names[number] for number in ids}
        for batch in batches:
            batch.caught_up = arrival.caught_up and not held
        return batches

    def _receive(
        self, arrival: Arrival, settings: Settings
    ) -> tuple[Events, dict[str, Ints | slice]]:
        """The events, without repeats and times from the future; and each admitted site's rows."""
        batch, now = arrival.batch, arrival.read_at
        self.lines.add(batch.lines)
        for source, lines in batch.unreadable.items():
            self.sources.lose(source, "malformed", lines, now)
        events, skipped = self.sources.receive(batch.events, now)
        allowed = settings.input
        sites, refused = self.sites.split(events, allowed.max_sites, allowed.named_sites)
        if len(refused):
            skipped["too_many_sites"] = events[refused]
        for reason, lost in skipped.items():
            for log, rows in grouped(lost.source):
                self._skip(reason, source_name(log), lost.kind[rows], now)
        return events, sites

    def _skip(self, reason: str, source: str, kinds: Ints, now: float | None) -> None:
        self.lines.skip(reason, _accepted_lines(kinds))
        self.sources.lose(source, reason, len(kinds), now)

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
        source = np.empty(len(events), np.uint64)
        for log, rows in grouped(events.source):
            source[rows] = named([source_name(log)])[0]
        ids = visitor, page, referrer, source, _ids(events.origin, named)
        return Rows(events.time, events.kind, events.amount, *ids, events.cache, tick)

    def _hashed(self, visitors: Texts) -> Ids:
        """Half of each digest's AES block: a keyed hash, at a third of the cost of BLAKE2."""
        digests = BytesIO()  # unlike `join`, it lets each digest go at once
        digests.writelines(map(xxh3_128_digest, map(str.encode, visitors.tolist())))
        cipher = Cipher(AES(sha256(self.key).digest()), ECB()).encryptor()
        return np.frombuffer(cipher.update(digests.getvalue()), "<u8")[::2]

    def _uncounted(self, stream: Stream, rows: Rows) -> Rows:
        if stream not in self.counted_through:
            return rows
        old = rows.time <= self.counted_through[stream]
        self.lines.skip("already_counted", _accepted_lines(rows.kind[old]))
        return rows[~old]

    def _address(
        self, stream: Stream, rows: Rows, names: dict[int, str], batches: list[RoutedBatch]
    ) -> None:
        """Views go to their visitor's tracker."""
        viewing, part = rows.kind <= Kind.PREFETCH, rows.visitor % np.uint64(self.parts)
        for number in distinct(part[viewing]):
            load = batches[number].loads.setdefault(stream, Load())
            load.views = rows[viewing & (part == number)]
            load.names = {page: names[page] for page in distinct(load.views.page)}


def _streams(rows: Rows, sites: dict[str, Ints | slice]) -> Iterator[tuple[Stream, Rows]]:
    for site, at in sites.items():
        own = rows[at]
        uploads = np.count_nonzero(uploading := is_upload(own.kind))
        if uploads < len(own):
            yield Stream(site, "requests"), own[~uploading] if uploads else own
        if uploads:
            yield Stream(site, "uploads"), own[uploading]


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


def _accepted_lines(kinds: Ints) -> int:
    """The others were already counted as skipped, under their own reasons."""
    return int(np.isin(kinds, SKIPPED_KINDS, invert=True).sum())
