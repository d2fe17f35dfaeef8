"""The demo that ends by itself: a morning with a surge, its forecasts and their score."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from pagecast.alerts.wording import detail, headline
from pagecast.demo.simulate import REFERRERS, NewsSite, upload_history
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Kind
from pagecast.records import Alert, Record, Uploads, Visits
from pagecast.records.base import moment
from pagecast.report.blocks import Chapter, Grid, Text, percent, span
from pagecast.settings import Settings

HOURS, SURGE_HOUR, SHOWN_HOUR = 14, 11, 13
HORIZON_S = 600
SETTINGS = Settings.model_validate(
    {
        "forecast": {
            "emit": ["visits", "uploads", "alert", "accuracy"],
            "every_s": HORIZON_S,
            "learn_next_page": False,
        }
    }
)


@dataclass
class Story:
    site: NewsSite
    pipeline: Pipeline = field(default_factory=Pipeline)
    records: list[Record] = field(default_factory=list)
    actual: Counter[str] = field(default_factory=Counter)  # views in the ten minutes shown

    @classmethod
    def run(cls, seed: int, progress: Callable[[float, float], None]) -> "Story":
        site = NewsSite(seed=seed, surge_referrers=REFERRERS)
        site.surge_at = site.start + SURGE_HOUR * 3600
        story = cls(site)
        for records in story.pipeline.replay(story._batches(progress), SETTINGS):
            shown = moment(story._shown_at)
            story.records += [r for r in records if isinstance(r, Alert) or r.time == shown]
        return story

    @property
    def _shown_at(self) -> int:
        return self.site.start + SHOWN_HOUR * 3600

    def _batches(self, progress: Callable[[float, float], None]) -> Iterator[Batch]:
        yield Batch.of(upload_history(self.site, days=14))
        for hour in range(HOURS):
            progress(hour, HOURS)
            events = self.site.until(self.site.start + (hour + 1) * 3600)
            since_s = events.time - self._shown_at
            shown = (events.kind == Kind.VIEW) & (since_s >= 0) & (since_s < HORIZON_S)
            self.actual.update(events.page[shown].tolist())
            yield Batch.of(events)

    def chapters(self) -> list[Chapter]:
        summary = self.pipeline.summary()
        opening = (
            f"{HOURS} hours of a simulated news site: {summary.views:,} views in "
            f"{summary.sessions:,} sessions, with a surge at {SURGE_HOUR}:00 UTC."
        )
        alerts = [
            Text(line)
            for alert in self.records
            if isinstance(alert, Alert)
            for line in (f"{alert.time:%H:%M} {headline(alert)}", f"      {detail(alert)}")
        ]
        closing = "Now try your own: pagecast backtest access.log, or pagecast run access.log"
        return [
            Chapter("Forecast", [Text(opening), self._visits(), self._uploads()]),
            Chapter("Alerts", alerts),
            Chapter("Score", [self._score(), Text(closing)]),
        ]

    def _visits(self) -> Grid:
        (record,) = (r for r in self.records if isinstance(r, Visits) and r.horizon_s == HORIZON_S)
        total = record.total
        busiest = [(r.page, r.mean, r.low, r.high, self.actual[r.page]) for r in record.pages[:6]]
        counts = [*busiest, ("all pages", total.mean, total.low, total.high, self.actual.total())]
        rows = [
            (name, round(mean), f"{low}-{high}", seen) for name, mean, low, high, seen in counts
        ]
        caption = f"Views in the {span(HORIZON_S)} from {SHOWN_HOUR}:00"
        return Grid(caption, ("Page", "Forecast", "90% range", "What happened"), rows)

    def _uploads(self) -> Grid:
        (record,) = (r for r in self.records if isinstance(r, Uploads))
        rows = [
            (
                f"{hour}:00",
                round(step.mean),
                f"{step.low:.0f}-{step.high:.0f}",
                percent(step.spike_probability),
            )
            for hour, step in enumerate(record.steps[:3], SHOWN_HOUR)
        ]
        return Grid("New articles an hour", ("From", "Forecast", "90% range", "Spike"), rows)

    def _score(self) -> Grid:
        scores = self.pipeline.forecaster.requests[self.site.site].scorer.scores()
        rows = [
            (
                span(s.horizon_s),
                s.error,
                s.baseline_error,
                s.error / s.baseline_error,
                percent(s.coverage),
            )
            for s in scores
            if s.forecast == "visits"
        ]
        columns = ("Ahead", "pagecast", "Best moving average", "Ratio", "Inside the range")
        return Grid(
            "Error of the visit forecasts (Poisson deviance; lower is better)", columns, rows
        )
