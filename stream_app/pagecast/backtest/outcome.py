"""A whole backtest: its sections, and what they found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pagecast.backtest.alerts import AlertsSection
from pagecast.backtest.next_page import NextPageSection
from pagecast.backtest.run import SiteRun, run
from pagecast.backtest.section import Contest, Section
from pagecast.backtest.series import TrafficSection, UploadsSection
from pagecast.backtest.visits import VisitsSection
from pagecast.backtest.warming import WarmingSection
from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.records import Summary
from pagecast.report.blocks import Chapter, Text, span
from pagecast.settings import Settings

NEEDED = "3.5 hours of page views, or 2 days of uploads or request counts"
UNSCORED: dict[str, object] = {"visits": [], "next_page": None, "warming": []}


@dataclass(frozen=True)
class Backtest:
    sites: dict[str, SiteRun]  # those with a result, the busiest first
    summary: Summary

    @classmethod
    def of(
        cls,
        batches: Iterable[Batch],
        baselines: frozenset[str],
        settings: Settings,
        views: bool = True,
    ) -> Self:
        """Without `views`, the sections about pages, and the models behind them, are not run."""

        def sections(settings: Settings) -> list[Section]:
            pages: list[Section] = [
                VisitsSection(settings, baselines),
                NextPageSection(settings, baselines),
                WarmingSection(settings),
            ]
            series = TrafficSection(settings, baselines), UploadsSection(settings, baselines)
            return [*(pages if views else []), *series, AlertsSection(settings)]

        sites, summary = run(batches, sections, settings)
        sites = {
            name: site
            for name, site in sites.items()
            if any(isinstance(section, Contest) and section.result() for section in site.sections)
        }
        if not sites:
            raise PagecastError(
                f"too little history to score ({summary.views:,} views and {summary.uploads:,} "
                f"uploads in {summary.lines:,} lines); a backtest needs {NEEDED}"
            )
        return cls(sites, summary)

    def results(self) -> dict[str, object]:
        """The busiest site's results, with those of the rest under `other_sites`."""
        first, *others = (
            {"site": name, "outage_s": site.outage_s, **UNSCORED}
            | {section.key: section.result() for section in site.sections}
            for name, site in self.sites.items()
        )
        return first | {"other_sites": others, "summary": self.summary}

    def chapters(self) -> list[Chapter]:
        chapters = []
        for name, site in self.sites.items():
            suffix = f": {name}" if len(self.sites) > 1 else ""
            scored = [section for section in site.sections if section.result()]
            verdict = [text for section in scored for text in section.verdicts()]
            if site.outage_s:
                verdict.append(Text(f"Outages ({span(site.outage_s)} in all) are not scored."))
            if idle := [section.title for section in site.sections if section not in scored]:
                verdict.append(Text(f"Too little or no history for: {', '.join(idle).lower()}."))
            chapters.append(Chapter("Verdict" + suffix, verdict))
            chapters += [Chapter(section.title + suffix, section.blocks()) for section in scored]
        return chapters
