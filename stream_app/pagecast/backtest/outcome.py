"""A whole backtest: its sections, and what they found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pagecast.backtest.alerts import AlertsSection
from pagecast.backtest.next_page import NextPageSection
from pagecast.backtest.prefetch import PrefetchSection
from pagecast.backtest.run import SiteRun, run
from pagecast.backtest.scaling import ScalingSection
from pagecast.backtest.section import Contest, Section
from pagecast.backtest.series import TrafficSection, UploadsSection
from pagecast.backtest.verdicts import PartVerdict, judge, summary, table
from pagecast.backtest.visits import VisitsSection
from pagecast.backtest.warming import WarmingSection
from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.records import Summary
from pagecast.records.base import moment
from pagecast.report.blocks import Block, Chapter, Chart, Text, span
from pagecast.settings import Settings, changed
from pagecast_models.core.units import DAY_S

NEEDED = "3.5 hours of page views, or 2 days of uploads or request counts"
_KINDS = (
    VisitsSection,
    NextPageSection,
    WarmingSection,
    PrefetchSection,
    TrafficSection,
    ScalingSection,
    UploadsSection,
    AlertsSection,
)
SECTIONS: dict[str, type[Section]] = {kind.key: kind for kind in _KINDS}
UNSCORED: dict[str, object] = dict.fromkeys(SECTIONS) | {
    "visits": [],
    "warming": [],
    "prefetch": [],
}
PLOTTED_SITES = 5  # the busiest; a site's plots take longer than its backtest, if it is quiet
NAMED_SITES = 20  # of those that are left out


@dataclass(frozen=True)
class Backtest:
    sites: dict[str, SiteRun]  # those with a result, the busiest first
    left_out: dict[str, SiteRun]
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

        # No section reads `visits` records: that of visits asks the model for its own pages.
        runs, read = run(batches, sections, changed(settings, "forecast", every_s=DAY_S))
        # A count of alerts is no score, unless it is all that was asked for.
        scored = {
            name: [s for s in site.sections if s.result() and (s.key != "alerts" or len(keys) == 1)]
            for name, site in runs.items()
        }
        sites = {name: site for name, site in runs.items() if scored[name]}
        if not sites:
            why = "".join(
                f" {text.text}" for site in [*runs.values()][:1] for text in _unscored(site)
            )
            raise PagecastError(
                f"too little history to score ({read.views:,} views and {read.uploads:,} "
                f"uploads in {read.lines:,} lines); a backtest needs {NEEDED}.{why}"
            )
        return cls(sites, {name: site for name, site in runs.items() if name not in sites}, read)

    def results(self) -> dict[str, object]:
        """The busiest site's results, with those of the rest under `other_sites`."""
        first, *others = (
            {"site": name, "outage_s": site.outage_s, **UNSCORED}
            | {section.key: section.result() for section in site.sections}
            | {"verdicts": _verdicts(site)}
            for name, site in self.sites.items()
        )
        return first | {
            "other_sites": others,
            "left_out": [*self.left_out],
            "summary": self.summary,
        }

    def chapters(self) -> list[Chapter]:
        chapters: list[Chapter] = []
        for number, (name, site) in enumerate(self.sites.items()):
            suffix = f": {name}" if len(self.sites) > 1 else ""
            scored = [section for section in site.sections if section.result()]
            verdicts = _verdicts(site)
            opening: list[Block] = [Text(f"Site {name}: {_extent(site)}."), *summary(verdicts)]
            opening += [text for section in scored for text in section.warnings()]
            if site.outage_s:
                opening.append(Text(f"Outages ({span(site.outage_s)} in all) are not scored."))
            opening += _unscored(site)
            if self.left_out and not chapters:
                opening.append(self._name_left_out())
            if number == PLOTTED_SITES:
                opening.append(Text(f"A report plots only the {PLOTTED_SITES} busiest sites."))
            if verdicts:
                opening.append(table(verdicts))
            chapters.append(Chapter("Verdict" + suffix, opening))
            for section in scored:
                blocks = section.blocks()
                if number >= PLOTTED_SITES:
                    blocks = [block for block in blocks if not isinstance(block, Chart)]
                chapters.append(Chapter(section.title + suffix, blocks))
        return chapters

    def _name_left_out(self) -> Text:
        sites = [*self.left_out.items()]
        named = [f"{name} ({_extent(site)})" for name, site in sites[:NAMED_SITES]]
        if more := len(sites) - len(named):
            named.append(f"{more:,} smaller sites, which --json names")
        return Text(f"Left out, with too little history to score: {'; '.join(named)}.", True)


def _verdicts(site: SiteRun) -> list[PartVerdict]:
    scored = [section for section in site.sections if section.result()]
    return [judge(comparison) for section in scored for comparison in section.comparisons()]


def _unscored(site: SiteRun) -> list[Text]:
    titles: dict[str, list[str]] = {}  # by reason
    for section in site.sections:
        if not section.result():
            absent = f"the input has no {section.reads}"
            reason = section.why_unscored() if site.seen[section.reads] else absent
            titles.setdefault(reason, []).append(section.title)
    return [Text(f"Not scored: {', '.join(names)}, since {why}.") for why, names in titles.items()]


def _extent(site: SiteRun) -> str:
    counts = ", ".join(f"{count:,} {kind}" for kind, count in site.seen.items() if count)
    if not counts:
        return "no events"
    return f"{counts}, from {moment(site.first):%F %R} to {moment(site.last):%F %R} UTC"
