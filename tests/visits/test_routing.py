"""The factored jump matrix against its definition, in each form that it can be held in."""

import numpy as np
import pytest

from pagecast_models.core.groups import Groups
from pagecast_models.core.keys import unpack
from pagecast_models.core.matrices import matrix
from pagecast_models.stats.half_lives import DAY
from pagecast_models.visits.routing import PRIOR_CLICKS, Routing, Routings
from tests.visits.site import Site


def browsed(pages, minutes):
    """A site of five sections, on which each page links to three."""
    site, names = Site(), [f"/{'abcde'[page % 5]}/page-{page}" for page in range(pages)]
    chain = {
        name: (25, {names[other]: 0.2 for other in site.rng.choice(pages, 3, replace=False)})
        for name in names
    }
    for _ in range(minutes):
        for name in names:
            site.arrive(name, site.rng.poisson(50 if name == names[0] else 0.3), chain)
        site.minute()
    return site, names, chain


@pytest.mark.parametrize("pages", [10, 110, 300])
def test_a_page_leans_on_its_section_and_a_section_on_the_site(pages):
    stats = browsed(pages, minutes=1)[0].stats
    routing, section, known = Routing(stats), stats.pages.section, len(stats.pages)
    counts = np.zeros((known, known))
    counts[unpack(stats.transitions.keys)[::-1]] = stats.transitions.faded(stats.windows, DAY)
    jumps = np.zeros(known)
    for pool in np.ones(counts.shape), section[:, None] == section, np.eye(known):
        made = (pool @ counts).sum(1, keepdims=True)
        jumps = (pool @ counts + PRIOR_CLICKS * jumps) / (made + PRIOR_CLICKS)
    assert counts.any() and not len(routing.drift.moved)
    assert routing(np.eye(known)) == pytest.approx(jumps)


@pytest.mark.parametrize("pages", [10, 300])
def test_a_rising_page_takes_its_clicks_from_the_others(pages):
    site, names, chain = browsed(pages, minutes=20)
    site.arrive(names[0], 100, chain | {names[0]: (5, {names[1]: 0.9})})
    site.minute()
    routing, known = Routing(site.stats), len(site.stats.pages)
    jumps = routing(np.eye(known))
    assert len(routing.drift.moved) and jumps.min() >= 0 and jumps.sum(1).max() <= 1
    assert pytest.approx(jumps) == np.array([routing.into(page) for page in range(known)]).T
    assert routing(np.arange(known) * 1.0) == pytest.approx(np.arange(known) @ jumps)


def test_a_routing_is_kept_only_until_a_count_changes():
    site, routings = browsed(10, minutes=1)[0], Routings()
    site.future, first = [], routings.of(site.stats)
    site.minute()
    assert routings.of(site.stats) is first
    site.arrive("/a/page-0", 1, {})
    site.minute()
    assert routings.of(site.stats) is not first


@pytest.mark.parametrize(
    ("side", "entries"), [(5, 0), (20, 99), (300, 40_000), (300, 99), (11_000, 99)]
)
def test_entries_in_one_cell_add_up(side, entries):
    rng = np.random.default_rng(0)
    rows, columns = np.sort(rng.integers(side, size=entries)), rng.integers(4, size=entries)
    values, vector = rng.random(entries), rng.random(side)
    product = matrix(values, rows, columns, (side, side)) @ vector
    assert product == pytest.approx(np.bincount(rows, values * vector[columns], side))


def test_groups():
    groups = Groups(np.array([500, 3, 500, 7]))
    assert (len(groups), groups.of.tolist()) == (3, [2, 0, 2, 1])
    assert groups.sums(np.array([[1.0, 2, 4, 8], [0, 1, 0, 0]])).tolist() == [[2, 8, 5], [1, 0, 0]]
    assert Groups(np.zeros(0, int)).sums(np.zeros((2, 0))).shape == (2, 0)
