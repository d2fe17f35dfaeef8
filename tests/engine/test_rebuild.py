from dataclasses import replace

import pytest

from pagecast.demo.simulate import NewsSite
from pagecast.engine.outputs.next_page import NextPages
from pagecast.engine.outputs.visits import VisitForecaster
from pagecast.engine.pipeline import Pipeline
from pagecast.events import DEFAULT_SITE, Batch, Lines
from pagecast.settings import Settings
from pagecast.support.copying import copy

START = 1_773_100_800 + 10 * 3600


def test_models_made_anew_from_the_statistics_are_ready_and_forecast_alike():
    pipeline, events = Pipeline(), NewsSite(START, sessions_per_minute=40).until(START + 5400)
    list(pipeline.replay([Batch(events, Lines())], Settings()))
    trained = pipeline.forecaster.requests[DEFAULT_SITE]
    stats = copy(trained.stats)[0]
    rebuilt = replace(trained, stats=stats, visits=VisitForecaster(), next_pages=NextPages())
    rebuilt.next_pages.rebuild()

    assert rebuilt.visits.state == rebuilt.next_pages.state == "ready"
    before, after = (site.visits.page("/", 300) for site in (trained, rebuilt))
    assert after.mean == pytest.approx(before.mean, rel=0.15)
    before, after = (site.next_pages.ask("site", START, ["/"]) for site in (trained, rebuilt))
    assert after.exit_probability == pytest.approx(before.exit_probability, abs=0.1)
    assert after.candidates[0].page in [candidate.page for candidate in before.candidates[:3]]
