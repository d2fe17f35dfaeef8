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
_KINDS = (
    VisitsSection,
    NextPageSection,
    WarmingSection,
    TrafficSection,
    UploadsSection,
    AlertsSection,
)
SECTIONS: dict[str, type[Section]] = {kind.key: kind for kind in _KINDS}
UNSCORED: dict[str, object] = dict.fromkeys(SECTIONS) | {"visits": [], "warming": []}


@dataclass(frozen=True)
class Backtest:
    sites: dict[str, SiteRun]  # those with a result, the busiest first
    summary: Summary

    @classmethod
    def of(
        cls,
        batches: Iterable[Batch],
        keys: frozenset[str],
        baselines: frozenset[str],
        settings: Settings,
    ) -> Self:
        """Only the sections in `keys`, and the models that they need, are run."""

        def sections(settings: Settings) -> list[Section]:
            return [
                kind(settings, baselines) if issubclass(kind, Contest) else kind(settings)
                for key, kind in SECTIONS.items()
                if key in keys
            ]

        sites, summary = run(batches, sections, settings)
        # A count of alerts is no score, unless it is all that was asked for.
        scored = {
            name: [s for s in site.sections if s.result() and (s.key != "alerts" or len(keys) == 1)]
            for name, site in sites.items()
        }
        sites = {name: site for name, site in sites.items() if scored[name]}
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
                verdict.append(Text(f"Not scored: {', '.join(idle)}. A score needs {NEEDED}."))
            chapters.append(Chapter("Verdict" + suffix, verdict))
            chapters += [Chapter(section.title + suffix, section.blocks()) for section in scored]
        return chapters
