"""Tell the user what became of the input, and what to do about any that was lost."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from pagecast.engine.time.disorder import STRAGGLERS
from pagecast.engine.time.jumps import JUMP_S
from pagecast.engine.time.sources import Loss
from pagecast.events import Lines
from pagecast.records import Summary
from pagecast.records.base import moment

if TYPE_CHECKING:  # `parse` runs no engine
    from pagecast.engine.stages.router import Router
    from pagecast.engine.stages.tracker import Tracker

log = logging.getLogger(__name__)

REVIEW_S = 10  # between two looks at the sources
REPEAT_S = 600  # between two warnings of one source and cause
MOST_WARNINGS = 10  # in one review; the rest wait for the next
WRONG_BY_S = 60  # a clock that is off by more is warned of
CHECK_THE_CLOCK = (
    "Check that machine's clock; if its times have no zone, set --timezone. Lines that were read "
    "already are read again only with a new state."
)
CAUSES = {
    "late": "they are over a day older than the rest of the site's input. Give all the files of a "
    "history to one command, each with its oldest line first; history that is older than a saved "
    "state needs a new state.",
    "wrong_clock": "their times are in the future, or far from those of the lines around them. "
    + CHECK_THE_CLOCK,
    "malformed": "they cannot be read. `pagecast parse` shows what becomes of a log's lines.",
    "too_many_sites": "there is no room for their host. List your hosts in input.sites, or raise "
    "input.max_sites.",
    "duplicate": "they had been counted before, so nothing is lost.",
}


def reasons(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) or "none"


def describe(summary: Summary) -> None:
    log.info(
        f"{summary.lines:,} lines: {summary.views:,} views in {summary.sessions:,} sessions, "
        f"{summary.uploads:,} uploads. Skipped: {reasons(summary.skipped)}."
    )
    if lines := summary.skipped.get("too_many_sites"):
        log.warning(f"{lines:,} lines skipped as too_many_sites: {CAUSES['too_many_sites']}")


def describe_times(router: Router, tracker: Tracker) -> None:
    """At the end of a history, say what was skipped for its time, and what was out of order."""
    losses = _losses([router])
    untimely = [key for key in losses if key[1] in ("late", "wrong_clock")]
    for key in untimely[:MOST_WARNINGS]:
        _warn_of_loss(*key, losses[key].lines)
    streams = tracker.streams.values()
    amended = sum(stream.amended for stream in streams)
    if amended > STRAGGLERS * sum(stream.events for stream in streams):
        log.warning(
            f"{amended:,} events came after their minutes had closed. They were counted, but the "
            "forecasts until then did not see them. Name files separately instead of joining them."
        )


def describe_lines(lines: Lines) -> None:
    """For input that goes on, whose latest views are not counted until their minute closes."""
    log.info(
        f"{lines.read:,} lines so far: {lines.accepted:,} accepted. "
        f"Skipped: {reasons(dict(sorted(lines.skipped.items())))}."
    )


def describe_backlog(lines: Lines, tracker: Tracker) -> None:
    through = max((stream.through for stream in tracker.streams.values()), default=0)
    reached = f", up to {moment(through):%Y-%m-%d %H:%M} UTC" if through else ""
    log.info(f"Learning from history: {lines.read:,} lines{reached}.")


class Watchdog:
    """Warns a running process of skipped lines and wrong clocks, and names their source."""

    def __init__(self, started_at: float) -> None:
        self._started_at = self._review_at = started_at
        self._warned_at: dict[tuple[str, str], float] = {}  # by source and cause
        self._off: set[str] = set()  # the sources whose clocks were warned of
        self._overdue: dict[tuple[int, object], Loss] = {}  # by tracker and stream

    def check(self, routers: Collection[Router], trackers: Collection[Tracker], now: float) -> None:
        """Call it often, with the routers and trackers at hand."""
        if now < self._review_at:
            return
        self._review_at, losses = now + REVIEW_S, _losses(routers)
        for source, loss in self._too_late(trackers, now):
            losses[source, "late"] = _sum(losses.get((source, "late")), loss)
        self._warned_at = {key: at for key, at in self._warned_at.items() if key in losses}
        due = [key for key, loss in losses.items() if self._is_news(key, loss, now)]
        for key in due[:MOST_WARNINGS]:
            self._warned_at[key] = now
            _warn_of_loss(*key, losses[key].lines)
        self._check_clocks(routers)

    def _is_news(self, key: tuple[str, str], loss: Loss, now: float) -> bool:
        if (warned_at := self._warned_at.get(key)) is None:
            return loss.at >= self._started_at
        return loss.at > warned_at and now >= warned_at + REPEAT_S

    def _too_late(self, trackers: Collection[Tracker], now: float) -> Iterator[tuple[str, Loss]]:
        """Trackers count events that were too late, but not when; so note when a count rises."""
        for tracker in trackers:
            for stream, one in tracker.streams.items():
                known = self._overdue.setdefault((tracker.part, stream), Loss(one.late, 0))
                if one.late != known.lines:
                    known = self._overdue[tracker.part, stream] = Loss(one.late, now)
                if one.late:
                    yield one.late_source, known

    def _check_clocks(self, routers: Collection[Router]) -> None:
        """A source is warned of once, until its clock has been right again."""
        offsets_s = {
            name: source.offset_s
            for router in routers
            for name, source in router.sources.known.items()
            if abs(source.offset_s) > WRONG_BY_S and source.heard_at >= self._started_at
        }
        self._off &= offsets_s.keys()
        for name in sorted(offsets_s.keys() - self._off)[:MOST_WARNINGS]:
            self._off.add(name)
            _warn_of_clock(name, offsets_s[name])


def _losses(routers: Collection[Router]) -> dict[tuple[str, str], Loss]:
    losses: dict[tuple[str, str], Loss] = {}
    for router in routers:
        for name, source in router.sources.known.items():
            for reason, loss in source.lost.items():
                losses[name, reason] = _sum(losses.get((name, reason)), loss)
    return losses


def _sum(one: Loss | None, other: Loss) -> Loss:
    return Loss(one.lines + other.lines, max(one.at, other.at)) if one else other


def _warn_of_loss(source: str, reason: str, lines: int) -> None:
    level = logging.INFO if reason == "duplicate" else logging.WARNING
    log.log(level, f"{_label(source)}: {lines:,} lines skipped as {reason}: {CAUSES[reason]}")


def _warn_of_clock(source: str, offset_s: float) -> None:
    how = "ahead of this machine's clock"
    if offset_s < 0:
        how = "behind this machine's clock, which is no fault if it is delivered that late"
    elif offset_s > JUMP_S:
        how += ", so they are moved back by as much"
    minutes = abs(offset_s) / 60
    log.warning(f"{_label(source)}: its times are {minutes:,.0f} minutes {how}. {CHECK_THE_CLOCK}")


def _label(source: str) -> str:
    """A source's name comes from the input, and must not break a line of the log."""
    return (source if source.isprintable() else ascii(source)) or "Input that names no source"
