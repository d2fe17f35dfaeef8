"""Tell the user what became of the input, and what to do if much of it was lost."""

import logging
from collections.abc import Mapping

from pagecast.engine.tracker import FRESH_S, Tracker
from pagecast.records import Summary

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
    if (late := summary.skipped.get("late", 0)) > summary.accepted / 100:
        log.warning(LATE, f"{late:,}")


class Watchdog:
    """Warns a running process of time going wrong, at most every ten minutes."""

    def __init__(self) -> None:
        self._before: Summary | None = None
        self._quiet_until = 0.0

    def check(self, summary: Summary, tracker: Tracker, now: float) -> None:
        if now < self._quiet_until:
            return
        before, self._before, self._quiet_until = self._before or summary, summary, now + REPEAT_S
        late = summary.skipped.get("late", 0) - before.skipped.get("late", 0)
        if late > (summary.accepted - before.accepted) / 100:
            log.warning(LATE, f"{late:,}")
        if overdue := summary.overdue - before.overdue:
            log.warning(f"{overdue:,} events came after silence had closed their windows.")
        ahead_s = max((frontier.latest for frontier in tracker.frontiers.values()), default=0) - now
        if ahead_s > FRESH_S:
            log.warning(
                f"The input is {ahead_s / 60:,.0f} minutes ahead of this machine's clock, so no "
                "alert is sent and nothing is warmed. If its times have no zone, set --timezone."
            )
