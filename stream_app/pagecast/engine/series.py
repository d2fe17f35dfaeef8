"""Minute counts in, a forecast at each step boundary out."""

from dataclasses import dataclass

from pagecast.records import Record
from pagecast.records.base import header
from pagecast.records.series import Step, Traffic, Uploads
from pagecast.settings import Settings

STEP_S = {"uploads": 3600, "traffic": 300}


@dataclass
class Series:
    kind: str  # "uploads" or "traffic"
    start: int | None = None
    so_far: int = 0
    level: float = 0
    latest: Uploads | Traffic | None = None

    def advance(
        self,
        site: str,
        counts: dict[int, int],
        end: int,
        settings: Settings,
        *,
        dark: bool = False,
        updates: dict[int, int] | None = None,
        live: bool = False,
    ) -> list[Record]:
        """Take the minutes up to `end`: `counts` by minute start, ascending, absent = 0."""
        records: list[Record] = []
        step_s = STEP_S[self.kind]
        for minute, count in [*counts.items(), *([(end, 0)] if counts or self.start else [])]:
            if self.start is None:
                self.start = minute // step_s * step_s
            while self.start + step_s <= minute:
                self.level += 0.3 * (self.so_far - self.level)
                self.start, self.so_far = self.start + step_s, 0
                mean = self.level
                self.latest = (Uploads if self.kind == "uploads" else Traffic)(
                    **header(self.kind, site, self.start),
                    state="stale" if dark else "learning",
                    step_s=step_s,
                    spike_threshold=settings.series.spike_above or 2 * mean + 3,
                    steps=[Step(mean, mean / 2, mean * 2, 0.01, mean, mean)] * 24,
                )
                records.append(self.latest)
            self.so_far += count
        return records
