"""How long a view lasts, and whether a click ends it: a mixture of exponentials."""

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import DAY
from pagecast_models.stats.pages import OUTLASTS_WINDOW, PHASES_S, Pages
from pagecast_models.stats.tally import WAIT_EDGES_S

PRIOR_VIEWS = 15.0  # how much a page leans on its section, and a section on the site
PRIOR_PHASE = 0.5 / len(PHASES_S)
LEAST_SHARE = 0.002  # of views that end a session, and of those that do not

OUTLASTS_OWN_WINDOW = ((1 - OUTLASTS_WINDOW) * PHASES_S / WINDOW_S)[:, None]


def _unmixing() -> Floats:
    """[phase, bin of wait] scores whose mean is 1 for waits of that phase, and 0 for the others.

    Their sums estimate the mixture by the method of moments. Unlike online EM, this keeps no
    trace of an early guess.
    """
    in_bin = -np.diff(np.exp(-WAIT_EDGES_S / PHASES_S[:, None]))
    likeliest = in_bin / in_bin.sum(0)
    return np.linalg.solve(likeliest @ in_bin.T, likeliest)


SCORES = _unmixing()


def phases(pages: Pages) -> Floats:
    """The chance that a view is in each phase, as [phase, page]. The rest is its session's last.

    Open sessions are censored: a view counts against a phase only as far as a click of that
    phase would have come by now.
    """
    views = pages.views[DAY]
    counts = np.concatenate([pages.stays, np.maximum(views - pages.undecided, 0)])
    # The prior serves rare pages, whose visitors differ, so it is made mostly of rare pages.
    in_section = pages.sections.sums(counts * (PRIOR_VIEWS / (views + PRIOR_VIEWS)))
    site = _shrunk(in_section.sum(1, keepdims=True), PRIOR_PHASE)
    shares = _shrunk(counts, _shrunk(in_section, site).take(pages.sections.of, 1))
    clicks_on = np.minimum(np.maximum(shares.sum(0), LEAST_SHARE), 1 - LEAST_SHARE)
    shares = np.maximum(shares, LEAST_SHARE / 100)
    return shares * (clicks_on / shares.sum(0))  # type: ignore[no-any-return]


def leave_rate(shares: Floats) -> Floats:
    """A second, for the views that end in a click: one over their mean stay."""
    return shares.sum(0) / (PHASES_S @ shares)  # type: ignore[no-any-return]


def distribution(shares: Floats, t_s: Floats) -> Floats:
    """P(stay <= t) for the views of one page that end in a click."""
    return -np.expm1(-t_s[..., None] / PHASES_S) @ shares / shares.sum()  # type: ignore[no-any-return]


def _shrunk(counts: Floats, prior: Floats | float) -> Floats:
    """`counts` has a row for each phase's stays, and then one for each phase's decided views."""
    stays, decided = counts[: len(PHASES_S)], counts[len(PHASES_S) :]
    return (stays + PRIOR_VIEWS * prior) / (decided + PRIOR_VIEWS)
