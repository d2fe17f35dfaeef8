"""Simulated inputs of a chosen size."""

from datetime import UTC, datetime
from itertools import count, islice

import numpy as np

from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.events import Events, Kind

START = NewsSite().start + 9 * 3600
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def news(sessions_per_minute, uploads_per_hour=60):
    """Ten minutes at a time, without end."""
    site = NewsSite(START, 7, sessions_per_minute, uploads_per_hour)
    return (site.until(START + 600 * block) for block in count(1))


def write_log(path, lines, sessions_per_minute=500):
    """Combined format; each view has three assets."""
    every_line = (line for events in news(sessions_per_minute) for line in combined_log(events))
    with path.open("w") as file:
        file.writelines(islice(every_line, lines))
    return path


def write_hosts(path, hosts, lines, minutes):
    """Small sites of 40 pages on one server. Every line is a view, and a session has about 2.5."""
    rng, events = np.random.default_rng(1), []
    while len(events) < lines:
        host, page, referrer = f"site-{rng.integers(hosts)}.example", int(40 ** rng.random()), "-"
        time, client = (
            START + 60 * minutes * rng.random(),
            ".".join(map(str, rng.integers(256, size=3))),
        )
        for _ in range(rng.geometric(0.4)):
            url = f"/section-{page % 4}/page-{page}"
            events += [(time, host, client, url, referrer)] * (time < START + 60 * minutes)
            time, referrer = time + rng.lognormal(3.3, 1), f"https://{host}{url}"
            page = (7 * page + rng.integers(1, 5)) % 40
    with path.open("w") as file:
        for time, host, client, url, referrer in sorted(events[:lines]):
            when = f"[{datetime.fromtimestamp(time, UTC):%d/%b/%Y:%T} +0000]"
            file.write(f'{host}:443 10.{client} - - {when} "GET {url} HTTP/1.1" 200 5120 ')
            file.write(f'"{referrer}" "{BROWSER}"\n')
    return path


def views(total, sessions_per_minute):
    blocks = []
    for events in news(sessions_per_minute):
        blocks.append(events[events.kind == Kind.VIEW])
        if sum(map(len, blocks)) >= total:
            return Events.concat(blocks)[:total]
    raise AssertionError


def wide(pages, sessions, clicks, sites=1, minutes=32):
    """A minute at a time of a site on which `sessions` are open once half an hour has passed.

    Each session has `clicks` views within a minute or two. Half of the entries are spread evenly,
    so that every page is in use; each page links to eight others.
    """
    rng, arrivals = np.random.default_rng(0), sessions // 30
    names = np.array([f"/section-{page % 50}/page-{page}" for page in range(pages)], object)
    hosts = np.array([f"site-{site}.example" for site in range(sites)], object)
    pending = Events.of([])
    for minute in range(minutes):
        number = np.arange(minute * arrivals, (minute + 1) * arrivals)
        visitor = np.array([f"visitor-{n}" for n in number.tolist()], object)
        popular = (pages ** rng.random(arrivals)).astype(int) - 1
        page = np.where(rng.random(arrivals) < 0.5, popular, rng.integers(0, pages, arrivals))
        time, steps = START + 60 * (minute + rng.random(arrivals)), [pending]
        kind, one, blank = (
            np.zeros(arrivals, int),
            np.ones(arrivals, int),
            np.full(arrivals, "", "O"),
        )
        for _ in range(clicks):
            site = hosts[number % sites]
            steps.append(Events(time, kind, one, site, visitor, names[page], blank, blank))
            time = time + rng.lognormal(3, 1, arrivals) * 2 / clicks
            page = (page * 31 + rng.integers(1, 9, arrivals) * 977) % pages
        events = Events.concat(steps)
        events = events[np.argsort(events.time)]
        due = int(np.searchsorted(events.time, START + 60 * (minute + 1)))
        pending = events[due:]
        yield events[:due]
