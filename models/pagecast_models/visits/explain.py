"""Read-only questions about the chain: who is where, and where visits come from and go."""

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.keys import largest, unpack
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.dwell import leave_rate
from pagecast_models.stats.half_lives import DAY, QUARTER
from pagecast_models.visits.answers import Flow, PageProfile, Sources, Whereabouts
from pagecast_models.visits.estimates import Estimates

NEGLIGIBLE = 1e-9


def ranked(estimates: Estimates, values: Floats, top: int) -> dict[str, float]:
    """The largest of the pages' values, by name."""
    at = largest(values, top)
    at = at[values[at] > NEGLIGIBLE]
    names = estimates.pages.names
    return {names[i]: value for i, value in zip(at.tolist(), values[at].tolist(), strict=True)}


def sources(estimates: Estimates, page: int, horizon_s: float, mean: float, top: int) -> Sources:
    """Split a page's forecast `mean` as the chain splits its own."""
    clicks = estimates.clicks([horizon_s])[0] * estimates.routing.into(page)
    arrivals = estimates.entries([horizon_s])[0, page]
    if (chain := clicks.sum() + arrivals) < NEGLIGIBLE:
        return Sources(mean, {}, 0.0)
    clicks *= mean / chain
    pages = ranked(estimates, clicks, top)
    return Sources(float(arrivals * mean / chain), pages, _rest(clicks, pages))


def whereabouts(estimates: Estimates, page: int, t_s: float, top: int) -> Whereabouts:
    start = estimates.stats.phases * (np.arange(len(estimates.pages)) == page)
    chances = estimates.chain.after(start, t_s).sum(0)
    pages = ranked(estimates, chances, top)
    return Whereabouts(pages, _rest(chances, pages), float(1 - chances.sum()))


def flows(estimates: Estimates, top: int) -> list[Flow]:
    """The busiest links of the last quarter of an hour or so."""
    links, names = estimates.stats.transitions, estimates.pages.names
    target, source = unpack(links.keys)
    rates = links.faded(estimates.stats.windows, QUARTER)
    rates *= estimates.faded[QUARTER] * WINDOW_S / estimates.exposure_s[QUARTER]
    return [
        Flow(names[source[i]], names[target[i]], float(rates[i]))
        for i in largest(rates, top)
        if rates[i] > NEGLIGIBLE
    ]


def profile(estimates: Estimates, page: int, top: int) -> PageProfile:
    links, phases = estimates.stats.transitions, estimates.stats.phases[:, page]
    target, source = unpack(links.keys)
    mine = source == page
    counts = links.faded(estimates.stats.windows, DAY)[mine]
    return PageProfile(
        views=round(float(estimates.pages.views[DAY, page]), 9),
        exit_probability=float(1 - phases.sum()),
        leave_rate_per_s=float(leave_rate(phases)),
        transitions=ranked(estimates, np.bincount(target[mine], counts, len(estimates.pages)), top),  # type: ignore[arg-type]
    )


def _rest(values: Floats, listed: dict[str, float]) -> float:
    return max(float(values.sum()) - sum(listed.values()), 0.0)
