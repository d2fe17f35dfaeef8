"""A forecast as tables, with small charts made of text."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import inf

from pagecast.briefing.learn import Day, SiteForecast
from pagecast.records import Summary, Traffic, Uploads, Visits
from pagecast.report.blocks import Block, Cell, Chapter, Grid, Text, percent, span
from pagecast.settings import Settings

BARS = "▁▂▃▄▅▆▇█"
NO_BAR = "·"  # an hour outside the forecast
SHOWN_SITES, SHOWN_PAGES, SHOWN_HOURS = 3, 8, 6
SHOWN_STEPS = (0, 3, 6, 12, 23)


def bars(values: Sequence[float], top: float) -> str:
    """
    >>> bars([0, 5, 10], 10)
    '▁▅█'
    """
    return "".join(BARS[round((len(BARS) - 1) * value / (top or 1))] for value in values)


@dataclass(frozen=True)
class Briefing:
    sites: list[SiteForecast]
    summary: Summary
    settings: Settings

    def results(self) -> dict[str, object]:
        """The busiest site's forecast, with those of the rest under `other_sites`."""
        first, *others = self.sites
        return vars(first) | {"other_sites": others, "summary": self.summary}

    def chapters(self) -> list[Chapter]:
        chapters = [Chapter(site.site, self._blocks(site)) for site in self.sites[:SHOWN_SITES]]
        if more := len(self.sites) - len(chapters):
            chapters.append(Chapter("Other sites", [Text(f"--json has {more:,} quieter ones.")]))
        return chapters

    def _blocks(self, site: SiteForecast) -> list[Block]:
        blocks: list[Block] = []
        if site.visits:
            blocks.append(self._pages(site.visits[-1]))
        if site.traffic:
            blocks.append(self._traffic(site.traffic))
        if site.traffic_outlook:
            blocks.append(self._week(site.traffic_outlook.time, site.days))
            if site.traffic_outlook.state == "learning":
                blocks.append(Text("The week ahead is rough until there is a week of history."))
        elif site.traffic:
            blocks.append(Text("The week ahead needs a whole hour of history."))
        if site.uploads:
            blocks.append(self._uploads(site.uploads))
        else:
            blocks.append(
                Text("For the coming uploads, give an hour or more of them as --uploads.")
            )
        return blocks

    def _pages(self, record: Visits) -> Grid:
        rows: list[list[Cell]] = [
            [row.page, row.mean, _range(row.low, row.high)] for row in record.pages[:SHOWN_PAGES]
        ]
        rows.append(["all pages", record.total.mean, _range(record.total.low, record.total.high)])
        caption = f"Views in the {span(record.horizon_s)} from {self._date(record.time)}"
        return Grid(
            _marked(caption, record.state), ["Page", "Forecast", "90% range"], _rounded(rows)
        )

    def _traffic(self, record: Traffic) -> Grid:
        means = [step.mean for step in record.steps]
        rows = [self._step(record, number) for number in SHOWN_STEPS]
        caption = (
            f"Requests in {span(record.step_s)}, the next two hours: {bars(means, max(means))}"
        )
        return Grid(_marked(caption, record.state), _STEP_COLUMNS, _rounded(rows))

    def _uploads(self, record: Uploads) -> Grid:
        means = [step.mean for step in record.steps]
        rows = [self._step(record, number) for number in range(SHOWN_HOURS)]
        caption = (
            f"Uploads an hour, {sum(means):,.0f} in the day from {self._date(record.time)}: "
            f"{bars(means, max(means))}"
        )
        return Grid(_marked(caption, record.state), _STEP_COLUMNS, _rounded(rows))

    def _step(self, record: Traffic | Uploads, number: int) -> list[Cell]:
        step, start = record.steps[number], record.time + timedelta(seconds=number * record.step_s)
        time = f"{start.astimezone(self.settings.timezone or UTC):%H:%M}"
        return [time, step.mean, _range(step.low, step.high), percent(step.spike_probability)]

    def _week(self, start: datetime, days: list[Day]) -> Grid:
        top = max(max(day.requests) for day in days)
        capacity = self.settings.alerts.traffic.capacity or inf
        rows: list[list[Cell]] = [
            [
                f"{day.date:%a %d %b}",
                (NO_BAR * day.first_hour + bars(day.requests, top)).ljust(24, NO_BAR),
                round(sum(day.requests)),
                f"{day.busiest_hour:%H:%M}",
                f"{day.peak:,.0f}{' !' * (day.peak > capacity)}",
            ]
            for day in days
        ]
        caption = (
            f"The week from {self._date(start)}. "
            "The peak is the top of the 90% range for the busiest minute."
        )
        if any(day.peak > capacity for day in days):
            caption += f" ! marks one over the capacity of {capacity:,.0f}."
        return Grid(caption, ["Day", "By the hour", "Requests", "Busiest", "Peak"], rows)

    def _date(self, time: datetime) -> str:
        return f"{time.astimezone(self.settings.timezone or UTC):%Y-%m-%d %H:%M %Z}"


_STEP_COLUMNS = "From", "Forecast", "90% range", "Spike"


def _range(low: float, high: float) -> str:
    return f"{low:,.0f}-{high:,.0f}"


def _marked(caption: str, state: str) -> str:
    return caption if state == "ready" else f"{caption} ({state})"


def _rounded(rows: list[list[Cell]]) -> list[list[Cell]]:
    """Forecasts get a decimal only if some are small."""
    means = [row[1] for row in rows if isinstance(row[1], float)]
    decimals = int(min(means, default=0) < 10)
    return [[row[0], f"{row[1]:,.{decimals}f}", *row[2:]] for row in rows]
