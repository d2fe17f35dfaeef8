"""The chain's parameters as estimated at the end of one window, and what it expects."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import BUSY_VIEWS, DAY, KEEP, MOMENT, exposure_s
from pagecast_models.stats.site import SiteStats
from pagecast_models.visits.arrivals import ArrivalRates
from pagecast_models.visits.chain import Arriving, OpenChain
from pagecast_models.visits.drift import Drift
from pagecast_models.visits.routing import Routing, Routings
from pagecast_models.visits.surges import Surges
from pagecast_models.visits.traffic import TrafficAhead


class Estimates:
    """Derived from the statistics and never stored. Each part is worked out when first needed."""

    def __init__(
        self, stats: SiteStats, surges: Surges | None, traffic: TrafficAhead, routings: Routings
    ) -> None:
        self.surges, self.traffic, self._routings = surges, traffic, routings
        self.stats, self.pages, self.time = stats, stats.pages, stats.time
        self.faded: Floats = KEEP**stats.silent
        self.exposure_s = exposure_s(stats.windows + stats.silent)
        self._clicks: dict[float, Floats] = {}  # by horizon: queries about pages read them again

    @cached_property
    def rates(self) -> Floats:
        """Views a second, as [half-life, page]."""
        return self.pages.views * (self.faded / self.exposure_s)[:, None]

    @cached_property
    def drift(self) -> Drift:
        views = self.pages.views * self.faded[:, None]
        return Drift.of(views, self.rates[DAY] * self.exposure_s[:, None])

    @cached_property
    def routing(self) -> Routing:
        return self._routings.of(self.stats)

    @cached_property
    def chain(self) -> OpenChain:
        return OpenChain(self.stats.phases, self.routing)

    @property
    def readers(self) -> Floats:
        return self.stats.readers

    @cached_property
    def arrivals(self) -> ArrivalRates:
        return ArrivalRates(self.pages.entries, self.exposure_s, self.faded)

    def clicks(self, horizons_s: Sequence[float]) -> Floats:
        """The clicks that will be made, as [horizon, page]."""
        if missing := [one for one in horizons_s if one not in self._clicks]:
            found = self.chain.clicks(self.readers, self._arriving(), missing)
            self._clicks.update(zip(missing, found, strict=True))
        return np.array([self._clicks[one] for one in horizons_s])

    def entries(self, horizons_s: Sequence[float]) -> Floats:
        """The sessions that will begin, as [horizon, page]."""
        spans_s = np.array(horizons_s, float)[:, None]
        entries = spans_s * self.arrivals.per_s
        if self.surges:
            starts_s = np.arange(len(self._surging_arrivals)) * WINDOW_S
            within_s = (spans_s - starts_s).clip(0, WINDOW_S)
            entries[:, self.surges.pages] = (within_s[:, None] @ self._surging_arrivals)[:, 0]
        return self._with_late_start(entries)

    def views(self, horizons_s: Sequence[float]) -> tuple[Floats, Floats]:
        """The chain's views as [horizon, page]: those from clicks, and those from arrivals."""
        clicks = self._with_late_start(self.routing(self.clicks(horizons_s)))
        return clicks, self.entries(horizons_s)

    def _arriving(self) -> Arriving:
        per_s = self.arrivals.per_s
        if not self.surges:
            return lambda _: per_s
        per_s, surging, minutes = per_s.copy(), self.surges.pages, self._surging_arrivals

        def at(ahead_s: float) -> Floats:
            per_s[surging] = minutes[min(int(ahead_s / WINDOW_S), len(minutes) - 1)]
            return per_s

        return at

    @cached_property
    def _surging_arrivals(self) -> Floats:
        assert self.surges
        return self.surges.arrivals(self.arrivals.per_s)

    def _with_late_start(self, views: Floats) -> Floats:
        """Raise those of a busy page that appeared partway through the last window, in place."""
        if self.stats.views[MOMENT] > BUSY_VIEWS:
            latest = self.pages.views[MOMENT]
            if len(new := ((self.pages.windows == 1) & (latest > BUSY_VIEWS)).nonzero()[0]):
                age_s = self.stats.presence.longest_rest_s(new, self.time)
                missed = np.maximum(WINDOW_S / age_s - 1, 0)
                views[:, new] *= 1 + missed * (1 - BUSY_VIEWS / latest[new])
        return views
