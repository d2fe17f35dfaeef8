"""Page forecasts and page alerts on simulated sites, scored from the records alone."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.measure import table
from pagecast.demo.scenarios import SURGES, FrontPageSite, catalogue, without_feed
from pagecast.demo.simulate import NewsSite
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Kind
from pagecast.records import Alert, Visits
from pagecast.records.series import Traffic, TrafficRevision
from pagecast.settings import Settings

START, HOUR, DAY = NewsSite.start, 3600, 86_400
HORIZONS_S = (60, 300, 600)
SURGE_MINUTES = range(3, 21)
GROUPS = {"busy": slice(0, 50), "quiet": slice(50, 300)}  # by views over the last day or so
WARM_UP_S = 2 * HOUR


def replay(events, emit, **forecast):
    settings = Settings(forecast={"emit": emit, "learn_next_page": False, **forecast})
    for records in Pipeline().replay([Batch.of(events)], settings):
        yield from records


def within(events, start, span_s):
    """Of events in time order."""
    return events[slice(*events.time.searchsorted([start, start + span_s]))]


def surge(shape, size, seed, quiet_s=2 * HOUR):
    """A news site whose surge begins at some second of a minute, and its events."""
    site = NewsSite(START + 8 * HOUR, seed, surge_shape=SURGES[shape], surge_size=size)
    site.surge_at = site.start + quiet_s + seed * 17 % 60
    return site, site.until(site.surge_at + 1920)


def surge_forecasts(site, events):
    """By subject, rows of (mean, low, high, actual) from minute 3 to 20; and the page alerts."""
    rows, alerts = defaultdict(list), []
    for record in replay(events, ["visits", "alert", "traffic", "traffic_revision"]):
        time = record.time.timestamp()
        if isinstance(record, Alert) and record.page and record.status == "firing":
            alerts.append(record)
        if (time - site.surge_at) // 60 not in SURGE_MINUTES:
            continue
        if isinstance(record, Visits):
            came = within(events, time, record.horizon_s)
            pages = came.page[came.kind == Kind.VIEW]
            count = next(row for row in record.pages if row.page == site.surge_page)
            found = {
                "page": (count, sum(pages == site.surge_page)),
                "views": (record.total, len(pages)),
            }
        elif isinstance(record, Traffic | TrafficRevision):
            came = within(events, time, record.step_s)
            found = {"traffic": (record.steps[0], came.amount[came.kind < Kind.UPLOAD].sum())}
        else:
            continue
        for subject, (count, actual) in found.items():
            rows[subject].append((count.mean, count.low, count.high, actual))
    return rows, alerts


def coverage(rows):
    _, low, high, actual = np.array(rows).T
    return np.mean((low <= actual) & (actual <= high))


def surges(sizes=(3, 10, 30)):
    for shape in SURGES:
        rows, delays = defaultdict(list), []
        for seed, size in enumerate(sizes):
            site, events = surge(shape, size, seed)
            found, alerts = surge_forecasts(site, events)
            delays += [alert.time.timestamp() - site.surge_at for alert in alerts[:1]]
            for subject, more in found.items():
                rows[subject] += more
        mean, *_, actual = np.array(rows["page"]).T
        covered = (coverage(rows[subject]) for subject in ("page", "views", "traffic"))
        alerted = f"{len(delays)} of {len(sizes)}", np.median(delays) / 60
        yield shape, *covered, np.max(mean / np.maximum(actual, 1)), *alerted


def bias(events):
    """By group of pages, the forecast views over the actual ones at each horizon."""
    views = events[events.kind == Kind.VIEW]
    names, numbers = np.unique(views.page, return_inverse=True)
    views = replace(views, page=numbers)
    number = {name: at for at, name in enumerate(names.tolist())}
    sums = np.zeros((len(GROUPS), len(HORIZONS_S), 2))
    for record in replay(events, ["visits"], every_s=600, top=1000):
        time = record.time.timestamp()
        if not START + WARM_UP_S <= time < views.time[-1] - 600:
            continue
        past, came = within(views, 0, time), within(views, time, record.horizon_s)
        lately = np.bincount(past.page, 0.5 ** ((time - past.time) / DAY))
        ranked = np.argsort(-lately, kind="stable")[: np.count_nonzero(lately)]
        both = np.array([np.zeros(len(names)), np.bincount(came.page, minlength=len(names))])
        for row in record.pages:
            if row.page in number:
                both[0, number[row.page]] = row.mean
        for group, ranks in zip(sums, GROUPS.values(), strict=True):
            group[HORIZONS_S.index(record.horizon_s)] += both[:, ranked[ranks]].sum(1)
    return dict(zip(GROUPS, sums[..., 0] / sums[..., 1], strict=True))


def page_alerts(events):
    alerts = replay(events, ["alert"])
    return [alert for alert in alerts if alert.subject == "page" and alert.status == "firing"]


def pages(_data=None):
    columns = "", "Page", "All views", "Traffic", "Most over", "Alerted", "After, min"
    table("Simulated surges: share inside the 90% range, minutes 3 to 20", columns, surges())

    sites = {
        "Quiet news site": NewsSite(sessions_per_minute=2, uploads_per_hour=4).until(
            START + 4 * DAY
        ),
        "Catalogue": catalogue(START, hours=48),
    }
    rows = [
        (name, group, *ratios)
        for name, events in sites.items()
        for group, ratios in bias(events).items()
    ]
    columns = "", "Pages", *(f"{horizon_s} s" for horizon_s in HORIZONS_S)
    table("Simulated sites: forecast over actual views", columns, rows)

    events = FrontPageSite().until(START + 2 * DAY)
    rows = []
    for name, given in {"With a feed": events, "Without": without_feed(events)}.items():
        days = [(alert.time.timestamp() - START) // DAY for alert in page_alerts(given)]
        rows.append((name, days.count(0), days.count(1)))
    table("A simulated news site's ordinary days: page alerts", ("", "Day 1", "Day 2"), rows)
