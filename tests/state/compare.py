"""Today's reading of a format 1 state, against what release 0.1.0 said of it."""

from itertools import compress

import msgspec
import pytest

from pagecast.settings import Settings
from pagecast.state.inspection import Inspection


def within(now, then):
    """Whether `now` has all that `then` had. Records may have gained fields."""
    now = msgspec.json.decode(msgspec.json.encode(now))
    if isinstance(then, dict):
        assert then.keys() <= now.keys()
        return all(within(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return all(within(*pair) for pair in zip(now, then, strict=True))
    assert now == then
    return True


def identities(alerts):
    alerts = msgspec.to_builtins(alerts)
    return sorted((one["site"], one["subject"], one["page"] or "", one["since"]) for one in alerts)


def assert_holds(archive, then, announced=None):
    """What was observed is the same. Forecasts come from other models, so they are only close."""
    assert within(archive.summary(), then["summary"])
    look = Inspection(archive.routers, [archive.tracker], archive.forecaster)
    for site, said in then["sites"].items():
        stream, uploads = archive.forecaster.requests[site], archive.forecaster.uploads[site]
        assert stream.time == said["time"]
        assert within(list(look.sessions(site, 10**6)), said["sessions"])
        assert sorted(stream.stats.pages.names) == said["known_pages"]
        public = compress(stream.stats.pages.names, stream.stats.pages.public)
        assert sorted(public) == said["public_pages"]
        for page in said["pages"]:
            (now,) = look.pages(site, page["page"], 30)
            for name in "transitions", "views", "leave_rate_per_s":
                assert now[name] == pytest.approx(page[name])
        told = (announced or then)["sites"][site]["firing"]
        assert set(identities(stream.alerts.firing)) >= set(identities(told))

        assert within(stream.history.totals, said["views_by_minute"])
        for horizon_s, bands in said["visit_bands"].items():
            assert set(map(int, bands)) == stream.history.visit_bands[int(horizon_s)].keys()
        for series, name in (stream.traffic, "requests"), (uploads.series, "uploads"):
            history, counts = series.history, said[f"{name}_by_minute"]
            first = (min(map(int, counts)) // 3600 + 1) * 3600
            found = enumerate(history.counts(first, history.end).tolist())
            expected = {int(minute): n for minute, n in counts.items() if int(minute) >= first}
            assert {first + 60 * at: count for at, count in found if count} == expected
            assert history.end - history.start >= 9 * 86_400
            assert series.forecast(Settings()).ready
        assert list(stream.traffic.history.hours).count(-1) == 3  # the outage

        assert stream.visits.state == "ready"
        now, expected = stream.visits.total(60), said["visits"][0]["total"]
        assert now.low < expected["high"] and expected["low"] < now.high, (now, expected)
        answer = stream.next_pages.ask(site, stream.time, ["/"])
        assert answer.state == "ready"
        assert answer.exit_probability == pytest.approx(said["next_page"]["exit_probability"], 0.3)


def firing_in(archive):
    streams = archive.forecaster.requests.values()
    return msgspec.to_builtins([alert for one in streams for alert in one.alerts.firing])


def assert_goes_on(records, firing, later):
    """Nothing goes back to `learning`, and each alert that was firing is resolved once."""
    assert {record["state"] for record in records if "state" in record} == {"ready"}
    alerts = [record for record in records if record["type"] == "alert"]
    # An export also handles the messages under way, so it may hold an alert that is yet to be sent.
    firing = {*identities(firing + [alert for alert in alerts if alert["status"] == "firing"])}
    resolved = [alert for alert in alerts if alert["status"] == "resolved"]
    assert identities(resolved) == sorted(firing)
    assert len(firing) <= len([one for one in later["alerts"] if one["status"] == "resolved"])

    by_id = {record["id"]: record for record in records}
    for said in later["latest"]:
        if said["type"] == "visits":
            found = by_id[said["id"]]["total"]["mean"]
            assert found == pytest.approx(said["total"]["mean"], rel=0.35)
