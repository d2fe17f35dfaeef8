"""The chain's parameters as estimated at the end of one window, and what it expects."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import BUSY_VIEWS, DAY, KEEP, MOMENT, exposure_s
from pagecast_models.stats.site import SiteStats
from pagecast_models.visits.arrivals import ArrivalRates
from pagecast_models.visits.chain import OpenChain
from pagecast_models.visits.drift import Drift
from pagecast_models.visits.routing import Routing
from pagecast_models.visits.surges import Surges
from pagecast_models.visits.traffic import TrafficAhead


class Estimates:
    """Derived from the statistics and never stored. Each part is worked out when first needed."""

    def __init__(self, stats: SiteStats, surges: Surges | None, traffic: TrafficAhead) -> None:
        self.surges, self.traffic = surges, traffic
        self.stats, self.pages, self.time = stats, stats.pages, stats.time
        self.faded: Floats = KEEP**stats.silent
        self.exposure_s = exposure_s(stats.windows + stats.silent)
        self._clicks: dict[float, Floats] = {}

    @cached_property
    def rates(self) -> Floats:
        """Views a second, as [half-life, page]."""
        return self.pages.views * (self.faded / self.exposure_s)[:, None]

    @cached_property
    def drift(self) -> Drift:
        held_s = self.exposure_s[:, None]
        return Drift.of(self.rates * held_s, self.rates[DAY] * held_s)

    @cached_property
    def routing(self) -> Routing:
        return Routing(self.stats)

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
        if missing := sorted(set(horizons_s) - self._clicks.keys()):
            found = self.chain.clicks(self.readers, self._arrivals_at, missing)
            self._clicks.update(zip(missing, found, strict=True))
        return np.array([self._clicks[horizon_s] for horizon_s in horizons_s])

    def entries(self, horizons_s: Sequence[float]) -> Floats:
        """The sessions that will begin, as [horizon, page]."""
        entries = np.multiply.outer(horizons_s, self.arrivals.per_s * self._late_start)
        if self.surges:
            starts_s = np.arange(len(self._surging_arrivals)) * WINDOW_S
            for row, horizon_s in zip(entries, horizons_s, strict=True):
                spans_s = np.clip(horizon_s - starts_s, 0, WINDOW_S)
                row[self.surges.pages] = spans_s @ self._surging_arrivals
            entries[:, self.surges.pages] *= self._late_start[self.surges.pages]
        return entries

    def views(self, horizons_s: Sequence[float]) -> tuple[Floats, Floats]:
        """The chain's views as [horizon, page]: those from clicks, and those from arrivals."""
        clicks = self.routing(self.clicks(horizons_s)) * self._late_start
        return clicks, self.entries(horizons_s)

    def _arrivals_at(self, ahead_s: float) -> Floats:
        """Each page's new sessions a second, some time from now."""
        if not self.surges:
            return self.arrivals.per_s
        per_s, minutes = self.arrivals.per_s.copy(), self._surging_arrivals
        per_s[self.surges.pages] = minutes[min(int(ahead_s / WINDOW_S), len(minutes) - 1)]
        return per_s

    @cached_property
    def _surging_arrivals(self) -> Floats:
        assert self.surges
        return self.surges.arrivals(self.arrivals.per_s)

    @cached_property
    def _late_start(self) -> Floats:
        """A factor on the rates of a busy page that appeared partway through the last window."""
        factor, views = np.ones(len(self.pages)), self.pages.views[MOMENT]
        new = ((self.pages.windows == 1) & (views > BUSY_VIEWS)).nonzero()[0]
        if len(new):
            age_s = self.stats.presence.longest_rest_s(new, self.time)
            factor[new] += np.maximum(WINDOW_S / age_s - 1, 0) * (1 - BUSY_VIEWS / views[new])
        return factor
