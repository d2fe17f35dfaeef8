"""How long a view lasts, and whether a click ends it: a mixture of exponentials, by online EM."""

import numpy as np

from pagecast_models.arrays import Floats, Ints
from pagecast_models.tally import WAIT_BINS, wait_of_bin
from pagecast_models.visits.memory import DAY, WINDOW_S
from pagecast_models.visits.pages import PHASES_S, Pages

PRIOR_VIEWS = 8.0  # how much a page leans on its section, and a section on the site
PRIOR_PHASE = 0.5 / len(PHASES_S)
LEAST_EXIT = 0.01

OUTLASTS_WINDOW = np.exp(-WINDOW_S / PHASES_S)[:, None]
OUTLASTS_OWN_WINDOW = (1 - OUTLASTS_WINDOW) * PHASES_S[:, None] / WINDOW_S

_DENSITY = np.exp(-wait_of_bin(np.arange(WAIT_BINS)) / PHASES_S[:, None]) / PHASES_S[:, None]


def phases(pages: Pages) -> Floats:
    """The chance that a view is in each phase, as [phase, page]. The rest is its session's last.

    Open sessions are censored: a view counts against a phase only as far as a click of that
    phase would have come by now.
    """
    decided = np.maximum(pages.views[DAY] - pages.undecided, 0)
    stays_in, decided_in = pages.by_section(pages.stays), pages.by_section(decided)
    site = _shrunk(stays_in.sum(1)[:, None], decided_in.sum(1)[:, None], PRIOR_PHASE)
    section = _shrunk(stays_in, decided_in, site)
    shares = _shrunk(pages.stays, decided, section.take(pages.section, 1))
    return shares / np.maximum(shares.sum(0) / (1 - LEAST_EXIT), 1)  # type: ignore[no-any-return]


def learn_waits(pages: Pages, page: Ints, bins: Ints, clicks: Ints) -> None:
    """Share each click among the phases that could have led to its wait."""
    shares = phases(pages).take(page, 1) * _DENSITY.take(bins, 1)
    shares *= clicks / shares.sum(0)
    for stays, share in zip(pages.stays, shares, strict=True):
        np.add.at(stays, page, share)


def distribution(shares: Floats, t_s: Floats) -> Floats:
    """P(stay <= t) for the views of one page that end in a click."""
    return -np.expm1(-t_s[..., None] / PHASES_S) @ shares / shares.sum()  # type: ignore[no-any-return]


def _shrunk(stays: Floats, decided: Floats, prior: Floats | float) -> Floats:
    return (stays + PRIOR_VIEWS * prior) / (decided + PRIOR_VIEWS)
