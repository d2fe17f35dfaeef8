"""Tell the user what became of the input, and what to do if much of it was lost."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping

from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import FRESH_S, Tracker
from pagecast.events import Lines
from pagecast.records import Summary
from pagecast.records.base import moment

log = logging.getLogger(__name__)

REPEAT_S = 600
LATE = (
    "%s lines were late, and are in no forecast. Name files separately instead of joining them, "
    "sort a file that is out of order, or raise forecast.lateness_s. History that is older than "
    "a saved state needs a new state."
)


def reasons(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) or "none"


def describe(summary: Summary) -> None:
    log.info(
        f"{summary.lines:,} lines: {summary.views:,} views in {summary.sessions:,} sessions, "
        f"{summary.uploads:,} uploads. Skipped: {reasons(summary.skipped)}."
    )
    _warn_if_late(summary.skipped.get("late", 0), summary.accepted)


def describe_lines(lines: Lines) -> None:
    """For input that goes on, whose latest views are not counted until their minute closes."""
    log.info(
        f"{lines.read:,} lines so far: {lines.accepted:,} accepted. "
        f"Skipped: {reasons(dict(sorted(lines.skipped.items())))}."
    )
    _warn_if_late(lines.skipped.get("late", 0), lines.accepted)


def describe_backlog(lines: Lines, tracker: Tracker) -> None:
    through = max((stream.through for stream in tracker.streams.values()), default=0)
    reached = f", up to {moment(through):%Y-%m-%d %H:%M} UTC" if through else ""
    log.info(f"Learning from history: {lines.read:,} lines{reached}.")


def _warn_if_late(late: int, accepted: int) -> None:
    if late > accepted / 100:
        log.warning(LATE, f"{late:,}")


class Watchdog:
    """Warns a running process of time going wrong, at most every ten minutes."""

    def __init__(self) -> None:
        self._totals: dict[tuple[str, int], int] = {}  # by name and unit
        self._recent: Counter[str] = Counter()
        self._review_at = self._quiet_until = 0.0

    def check(self, routers: Collection[Router], trackers: Collection[Tracker], now: float) -> None:
        """Call it often, with the units at hand. What befell one elsewhere is left out."""
        self._count(routers, trackers)
        if now >= self._review_at:
            _warn_if_late(self._recent["late"], self._recent["accepted"])
            if overdue := self._recent["overdue"]:
                log.warning(f"{overdue:,} events came after silence had closed their windows.")
            self._recent, self._review_at = Counter(), now + REPEAT_S

        latest = (one.latest for tracker in trackers for one in tracker.frontiers.values())
        if (ahead_s := max(latest, default=0) - now) > FRESH_S and now >= self._quiet_until:
            self._quiet_until = now + REPEAT_S
            log.warning(
                f"The input is {ahead_s / 60:,.0f} minutes ahead of this machine's clock, so no "
                "alert is sent and nothing is warmed. If its times have no zone, set --timezone."
            )

    def _count(self, routers: Collection[Router], trackers: Collection[Tracker]) -> None:
        totals = {}
        for router in routers:
            totals["accepted", router.source] = router.lines.accepted
            totals["late", router.source] = router.lines.skipped.get("late", 0)
        for tracker in trackers:
            totals["overdue", tracker.part] = sum(
                stream.late for stream in tracker.streams.values()
            )
        for (name, unit), total in totals.items():
            self._recent[name] += total - self._totals.get((name, unit), total)
        self._totals = totals
