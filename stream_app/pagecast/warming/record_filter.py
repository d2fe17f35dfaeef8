"""Which records a warmer may act on: current ones, of the target's site."""

import logging
from collections.abc import Iterable
from math import inf
from urllib.parse import urlsplit

from pagecast.records import Record, Warm
from pagecast.settings import Settings

log = logging.getLogger(__name__)

SLACK_S = 45  # beyond the wait for disorder that every live record has
LEARNED_WAIT_S = 30  # the most of that wait that is allowed for, unless it is a setting


class RecordFilter:
    """Without `warming.site`, the site is the one named as the target's host, or the unnamed."""

    def __init__(self, settings: Settings, any_age: bool = False) -> None:
        warming = settings.warming
        host = urlsplit(f"//{warming.host}" if warming.host else warming.target or "").hostname
        self._sites = [warming.site] if warming.site else [host, settings.input.site]
        wait_s = settings.forecast.lateness_s
        self._max_age_s = (LEARNED_WAIT_S if wait_s is None else wait_s) + SLACK_S
        self._time, self._any_age = -inf, any_age
        self._said: set[str] = set()
        self.complaint = ""  # why no record has passed so far

    def current(self, records: Iterable[Record], now: float) -> list[Warm]:
        passed = []
        for record in records:
            if not isinstance(record, Warm):
                continue
            time = record.time.timestamp()
            if record.site == self._sites[0]:
                del self._sites[1:]
            if record.site not in self._sites:
                self._complain("Warm records are of another site; set warming.site or .host.")
            elif abs(now - time) > self._max_age_s and not self._any_age:
                self._complain(
                    f"Warm records are over {self._max_age_s} s from the clock; "
                    "only current ones are acted on."
                )
            elif record.state == "stale" and not self._any_age:
                continue
            elif time > self._time:  # a topic may repeat records
                self._time, self.complaint = time, ""
                passed.append(record)
        return passed

    def _complain(self, text: str) -> None:
        if self._time == -inf:
            self.complaint = text
            if text not in self._said:
                self._said.add(text)
                log.info("Not warming yet. %s", text)
