"""On a site that follows a known chain, every answer is close to the truth."""

import numpy as np
import pytest

from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.support import codec
from tests.visits.site import Site, ids, settings

HOME = 20 / (1 - 0.6 * 0.1)  # views a minute
VIEWS = {
    "/": HOME,
    "/docs/intro": 0.6 * HOME,
    "/docs/api": 0.3 / 0.8 * HOME,
    "/pricing": 0.2 * HOME,
}


@pytest.fixture(scope="module")
def site():
    site = Site(settings(emit={"accuracy"}))
    site.run(300)
    return site


@pytest.fixture(scope="module")
def visits(site):
    return site.visits


def test_views(visits):
    forecast = visits.forecast([15, 600, 3600])
    means = dict(zip(forecast.names, forecast.mean[2] / 60, strict=True))
    assert means == pytest.approx(VIEWS, rel=0.1)
    assert (np.diff(forecast.mean, axis=0) > 0).all()
    assert visits.total(600).mean == pytest.approx(10 * sum(VIEWS.values()), rel=0.1)
    assert visits.names(ids(["/pricing", "/nowhere", "/"])) == ["/pricing", None, "/"]


def test_profile_and_dwell(visits):
    home, intro = visits.profile("/"), visits.profile("/docs/intro")
    assert [home.exit_probability, intro.exit_probability] == pytest.approx([0.2, 0.4], abs=0.03)
    assert home.transitions["/docs/intro"] / home.views == pytest.approx(0.6, abs=0.03)
    assert home.leave_rate_per_s > 2.5 * intro.leave_rate_per_s
    t_s = np.array([0, 10, 50, 200])
    assert visits.dwell("/", t_s) == pytest.approx(1 - np.exp(-t_s / 25), abs=0.06)
    assert visits.dwell("/docs/intro", t_s) == pytest.approx(1 - np.exp(-t_s / 100), abs=0.06)


def test_ghosts_are_not_present(site, visits):
    truth = len({visitor for _, visitor, _ in site.future})
    assert len(site.sessions.open) > 10 * truth
    assert sum(visits.present().values()) == pytest.approx(truth, rel=0.4)
    assert visits.present().get("/pricing", 0) < 0.5


def test_sources_add_up_to_the_forecast(visits):
    home, mean = visits.sources("/", 600, top=1), visits.page("/", 600).mean
    assert list(home.pages) == ["/docs/intro"]
    assert home.arrivals / mean == pytest.approx(0.94, abs=0.02)
    assert home.arrivals + sum(home.pages.values()) + home.elsewhere == pytest.approx(mean)


def test_transition(visits):
    now, soon, late = (visits.transition("/", t_s) for t_s in (0, 60, 3600))
    assert now.pages == pytest.approx({"/": 1 - visits.profile("/").exit_probability})
    assert next(iter(soon.pages)) == "/docs/intro"
    assert sum(soon.pages.values()) + soon.elsewhere + soon.left == pytest.approx(1)
    assert now.left < soon.left < 0.999 < late.left


def test_flows(visits):
    (flow,) = visits.flows(1)
    assert (flow.source, flow.target) == ("/", "/docs/intro")
    assert flow.per_minute == pytest.approx(0.6 * HOME, rel=0.15)


@pytest.mark.parametrize("minutes", [0, 3])
def test_an_unknown_page(minutes):
    site = Site()
    site.run(minutes)
    visits = site.visits
    assert visits.state == "learning"
    assert visits.page("/x", 60) is visits.sources("/x", 60) is visits.profile("/x") is None
    assert visits.transition("/x", 1) is visits.dwell("/x", np.ones(1)) is None


def test_queries_and_restarts_leave_no_trace():
    calm, busy = Site(), Site()
    for minute in range(75):
        for site in (calm, busy):
            site.arrive(f"/news/{minute // 5}", minute % 5 * 9)
        in_outage, uploaded = 40 <= minute < 44, [f"/news/{minute // 5 + 1}"]
        assert calm.minute(uploaded, in_outage) == busy.minute(uploaded, in_outage)
        if minute % 2:
            busy.visits = codec.decode(codec.encode(busy.visits), VisitForecaster)
            busy.stats = codec.decode(codec.encode(busy.stats), type(busy.stats))
            busy.visits.model.read(busy.stats)
        busy.visits.forecast([15, 1200])
        busy.visits.sources("/", 90)
        assert calm.run(1) == busy.run(1)
    assert codec.encode(calm.stats) == codec.encode(busy.stats)
    assert codec.encode(calm.visits) == codec.encode(busy.visits)
