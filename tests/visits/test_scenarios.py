"""Through the whole engine, on simulated sites: ranges, bias, and agreement between forecasts."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.pages import HOUR, START, bias, coverage, surge, surge_forecasts
from pagecast.demo.scenarios import SURGES, catalogue
from pagecast.demo.simulate import NewsSite
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Kind
from pagecast.records import TYPES, Visits
from pagecast.records.series import Traffic, TrafficRevision
from pagecast.settings import Settings
from pagecast.support import codec
from tests.engine.drive import by_id, replay, simulated

HORIZONS_S = (60, 300, 600, 3600)


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SURGES, 10)))
def test_ranges_hold_in_a_surge(seed, shape):
    rows, _ = surge_forecasts(*surge(shape, size=8, seed=seed, quiet_s=HOUR))
    for subject in "page", "views":
        mean, low, high, actual = np.array(rows[subject]).T
        assert len(actual) == 3 * 18
        assert coverage(rows[subject]) >= 0.8
        assert (mean < 4 * actual).all()
        assert np.median(high / low) < 10


def test_a_story_that_is_going_out_of_date_is_not_overrated():
    events = NewsSite(seed=4, sessions_per_minute=3).until(START + 36 * HOUR)
    for ratios in bias(events).values():
        assert ratios[-1] == pytest.approx(1, abs=0.1)


def test_a_page_that_was_seen_by_chance_is_not_overrated():
    for ratios in bias(catalogue(START, hours=16, seed=4, sessions_per_minute=20)).values():
        assert ratios[-1] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("seed", range(2))
def test_pages_sum_to_no_more_than_views_and_views_to_no_more_than_requests(seed):
    events = simulated(seed=seed)
    events = events[events.kind != Kind.NOISE]  # every request is a view, so the ceiling binds
    emit = {"visits", "traffic", "traffic_revision"}
    records, pipeline = replay(events, Settings(forecast={"emit": emit, "horizons_s": HORIZONS_S}))
    steps = {r.time: r.steps for r in records if isinstance(r, Traffic | TrafficRevision)}
    room = defaultdict(list)
    for record in (record for record in records if isinstance(record, Visits)):
        assert sum(page.mean for page in record.pages) <= record.total.mean + 1e-9
        assert all(count.low <= count.high for count in (record.total, *record.pages))
        by_minute = np.repeat([step.mean / 5 for step in steps[record.time]], 5)
        room[record.horizon_s].append(by_minute[: record.horizon_s // 60].sum() - record.total.mean)
    assert [min(room[horizon_s]) for horizon_s in HORIZONS_S] == [
        pytest.approx(0.01, abs=0.0101)
    ] * 4

    visits = codec.decode(codec.encode(pipeline), Pipeline).forecaster.requests["default"].visits
    for record in [record for record in records if isinstance(record, Visits)][-4:]:
        assert visits.total(record.horizon_s) == record.total
        assert visits.forecast([record.horizon_s]).mean.sum() <= record.total.mean + 1e-4


def test_visits_do_not_depend_on_what_else_is_written():
    def written(**forecast):
        records, _ = replay(simulated(), Settings(forecast=forecast))
        return by_id([r for r in records if isinstance(r, Visits) and r.time.minute % 7 == 0])

    assert written(emit={"visits"}) == written(emit=TYPES) != {}


def test_a_model_that_is_rebuilt_from_the_statistics_is_ready():
    _, pipeline = replay(
        NewsSite().until(START + 3 * HOUR), Settings(forecast={"emit": {"visits"}})
    )
    site = pipeline.forecaster.requests["default"]
    rebuilt = replace(site, visits=VisitForecaster()).visits
    assert rebuilt.state == "ready"
    assert rebuilt.total(600).mean == pytest.approx(site.visits.total(600).mean, rel=0.1)
    assert rebuilt.page("/", 600).mean == pytest.approx(site.visits.page("/", 600).mean, rel=0.1)
