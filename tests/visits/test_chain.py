"""Uniformisation against a dense matrix exponential, and against simulated visitors."""

import numpy as np
import pytest
from scipy.linalg import expm

from pagecast_models.stats.pages import PHASES_S
from pagecast_models.visits.chain import OpenChain

PAGES, PHASES = 12, len(PHASES_S)


@pytest.fixture(params=range(3))
def case(request):
    rng = np.random.default_rng(request.param)
    jumps = rng.dirichlet(np.full(PAGES, 0.2), PAGES)
    phases = rng.dirichlet(np.ones(PHASES + 1), PAGES).T[:-1]
    readers = rng.poisson(300, phases.shape).astype(float)
    return (
        OpenChain(phases, lambda clicks: clicks @ jumps),
        jumps,
        readers,
        rng.uniform(0, 2, PAGES),
    )


def rate_matrix(phases, jumps):
    leave = np.repeat(1 / PHASES_S, PAGES)
    return leave[:, None] * np.tile(jumps, (PHASES, PHASES)) * phases.ravel() - np.diag(leave)


@pytest.mark.parametrize("t_s", [0, 1, 60, 600, 3600])
def test_where_readers_are(case, t_s):
    chain, jumps, readers, _ = case
    dense = readers.ravel() @ expm(rate_matrix(chain.phases, jumps) * t_s)
    assert chain.after(readers, t_s).ravel() == pytest.approx(dense, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("t_s", [15, 60, 600, 3600])
def test_clicks_are_the_integral(case, t_s):
    chain, jumps, readers, arrivals = case
    # Van Loan's block form: a constant state feeds the arrivals, and others sum the clicks.
    n = PAGES * PHASES
    block = np.zeros((n + 1 + PAGES,) * 2)
    block[:n, :n] = rate_matrix(chain.phases, jumps)
    block[n, :n] = (chain.phases * arrivals).ravel()
    block[:n, n + 1 :] = np.vstack([np.eye(PAGES) / stay_s for stay_s in PHASES_S])
    dense = np.r_[readers.ravel(), 1, np.zeros(PAGES)] @ expm(block * t_s)
    assert chain.clicks(readers, lambda _: arrivals, [t_s])[0] == pytest.approx(
        dense[n + 1 :], rel=1e-3
    )


def test_a_horizon_does_not_depend_on_the_others(case):
    chain, _, readers, arrivals = case
    alone = chain.clicks(readers, lambda _: arrivals, [300])[0]
    assert (chain.clicks(readers, lambda _: arrivals, [15, 300, 3600])[1] == alone).all()


def test_visits_agree_with_monte_carlo(case):
    chain, jumps, readers, arrivals = case
    rng, horizon_s, runs = np.random.default_rng(0), 300, 40

    def draw(chances):
        return (rng.random(len(chances))[:, None] > chances.cumsum(1)).sum(1)

    phase, page = np.divmod(
        np.repeat(range(readers.size), runs * readers.ravel().astype(int)), PAGES
    )
    entries = np.repeat(range(PAGES), rng.poisson(runs * arrivals * horizon_s))
    time = np.r_[rng.exponential(PHASES_S[phase]), rng.uniform(0, horizon_s, len(entries))]
    page, views = np.r_[draw(jumps[page]), entries], np.zeros(PAGES)
    while len(page):
        page, time = page[time < horizon_s], time[time < horizon_s]
        views += np.bincount(page, minlength=PAGES)
        phase = draw(chain.phases.T[page])
        page, time, phase = (column[phase < PHASES] for column in (page, time, phase))
        page, time = draw(jumps[page]), time + rng.exponential(PHASES_S[phase])

    expected = (
        chain.route(chain.clicks(readers, lambda _: arrivals, [horizon_s])[0])
        + arrivals * horizon_s
    )
    assert views / runs == pytest.approx(expected, rel=0.03)
