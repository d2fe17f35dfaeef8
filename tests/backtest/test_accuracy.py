"""The live scorer, given forecasts whose errors are known."""

import numpy as np
import pytest

from pagecast.engine.messages import Counts, Windows
from pagecast.engine.outputs.accuracy import Scorer
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series import series_of
from pagecast.records import Traffic, Uploads, Visits
from pagecast.records.base import header
from pagecast.records.series import Step
from pagecast.records.visits import Count, PageCount
from pagecast.settings import Settings
from pagecast.support.codec import decode, encode
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.tally import NO_VIEWS, ViewTally
from pagecast_models.stats.trails import Trails, page_id
from tests.analysis.histories import MONDAY


def series(kind, time, step_s, means, state="ready"):
    steps = [Step(mean, mean - 5, mean + 5, 0) for mean in means]
    fields = {"state": state, "step_s": step_s, "spike_threshold": 99, "steps": steps}
    return kind(**header("series", "a", time), **fields)


def score(scorer, kept, span):
    """With the series' history, but none of its own forecasts."""
    for one in kept.values():
        one.advance(span, Settings(forecast={"emit": []}))
    return scorer.advance(span, Settings())


def uploads(hours, chunk_s):
    """The hour of the day is the count. A forecast is off by as many as it is hours ahead."""
    scorer, kept, written = Scorer(), series_of("uploads", {}), []
    kept["uploads"].advance(Span("a", MONDAY, Counts({"uploads": {MONDAY - 60: 0}})), Settings())
    for start in range(MONDAY, MONDAY + hours * 3600 + 1, chunk_s):
        end = min(start + chunk_s, MONDAY + hours * 3600)
        minutes = range(start, end, 60)
        counts = {time: time // 3600 % 24 for time in minutes if time % 3600 == 3540}
        records = [
            series(Uploads, time, 3600, [(time // 3600 + n) % 24 + n + 1 for n in range(24)])
            for time in (minute + 60 for minute in minutes)
            if time % 3600 == 0
        ]
        written += score(scorer, kept, Span("a", end, Counts({"uploads": counts}), records=records))
        scorer = decode(encode(scorer), Scorer)
    return scorer, written


def requests(minutes, silent=range(0), in_outage=range(0)):
    """Four views a minute, of a page forecast at five."""
    scorer, kept, stats, written = Scorer(), series_of("requests", {}), SiteStats(), []
    names, viewed = {page_id("/"): "/"}, Trails.concat([Trails.of_path(["/"])] * 4)
    for minute in range(minutes):
        end, heard = MONDAY + 60 * minute + 60, minute not in silent
        state = "stale" if minute in in_outage else "ready"
        pages = [PageCount("/", 25, 15, 35)]
        records = [
            Visits(
                **header("v", "a", end),
                state=state,
                horizon_s=300,
                total=Count(25, 0, 9),
                pages=pages,
            )
        ]
        if end % 300 == 0:
            records.append(series(Traffic, end, 300, [23], state))
        viewed.time[:] = end - 1
        tally = ViewTally.count(viewed) if heard else NO_VIEWS
        span = Span("a", end, Counts({"requests": {end - 60: 4 * heard}}), records=records)
        span.windows, span.stats = Windows(names, tally, viewed) if heard else None, stats
        span.in_outage = minute in in_outage
        if span.in_outage:
            stats.skip(end)
        else:
            stats.observe(end - 60, end, tally, names, [], 10, 1800)
        written += score(scorer, kept, span)
    return scorer, written


def test_each_forecast_meets_the_hour_that_it_was_about():
    scorer, written = uploads(hours=96, chunk_s=3600)
    found = [(s.forecast, s.horizon_s, s.error, s.coverage) for s in scorer.scores()]
    assert found == [("uploads", 3600, 1, 1), ("uploads", 21_600, 6, 0), ("uploads", 86_400, 24, 0)]
    assert scorer.scores()[1].baseline == "same_time_yesterday"
    assert [record.time.timestamp() - MONDAY for record in written] == [
        86_400 * n for n in (1, 2, 3, 4)
    ]


@pytest.mark.parametrize("chunk_s", [420, 100_020])
def test_batch_size_changes_nothing(chunk_s):
    assert uploads(50, chunk_s)[1] == uploads(50, 3600)[1]


def test_state_stops_growing():
    early, late = (len(encode(uploads(hours, 86_400)[0])) for hours in (240, 960))
    assert late < early + 50


def test_requests_are_scored_every_ten_minutes():
    scorer, written = requests(60)
    visits, traffic = scorer.scores()
    assert visits.error == pytest.approx(2 * (20 * np.log(20 / 25) + 5), abs=1e-4)
    assert (visits.baseline_error, visits.coverage, visits.scored) == (0, 1, 5)
    assert (traffic.forecast, traffic.error) == ("traffic", 3)
    assert [record.time.minute for record in written] == [10, 20, 30, 40, 50, 0]


def test_an_outage_is_not_scored_even_before_it_is_recognised():
    clean, broken = (
        requests(200)[0],
        requests(200, silent=range(58, 123), in_outage=range(70, 123))[0],
    )
    assert [score.error for score in broken.scores()] == [score.error for score in clean.scores()]
    assert broken.scores()[0].scored < clean.scores()[0].scored


def test_a_quiet_spell_is_scored():
    assert requests(200, silent=range(58, 66))[0].scores()[0].coverage < 1
