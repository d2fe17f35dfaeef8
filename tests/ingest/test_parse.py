"""`pagecast parse`, and cases that need the engine's first two stages."""

import json
import subprocess
import sys

import pytest

from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Events
from pagecast.ingest.views import ViewFinder
from tests.ingest.lines import BROWSER, CLIENT, ISO, NOON, line, read, settings


def parse(lines, size=1000):
    """The pages printed and the summary, which must be that of a replay."""
    finder, pipeline, found = ViewFinder(settings()), Pipeline(), []
    for start in range(0, len(lines), size):
        found.append(finder.find(read(*lines[start : start + size])))
    found.append(finder.find(Batch.of(), ended=True))
    pipeline.handle(Arrival(read(*lines), ended=True), settings())
    pages, summary = Events.concat(found).page.tolist(), finder.pipeline.summary()
    assert summary == pipeline.summary()
    assert summary.views == len(pages)
    assert summary.lines == summary.accepted + sum(summary.skipped.values())
    return pages, summary


def test_the_command_reads_standard_input():
    text = line("/a") + line("/a.css") + "junk\n"
    command = [sys.executable, "-m", "pagecast", "parse", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    view, summary = map(json.loads, done.stdout.splitlines())
    visitor = f"{CLIENT} {BROWSER}"
    assert view == {
        "type": "request",
        "time": ISO,
        "visitor": visitor,
        "page": "/a",
        "site": "default",
    }
    assert (summary["lines"], summary["views"]) == (3, 1)
    assert summary["skipped"] == {"asset": 1, "malformed": 1}
    assert "combined" in done.stderr


def test_unsorted_lines_and_midnight_are_one_session():
    pages, summary = parse([line("/a", 0), line("/c", 20), line("/b", 10)])
    assert (pages, summary.sessions) == (["/a", "/c", "/b"], 1)
    assert parse([line("/a", 43_190), line("/b", 43_210)])[1].sessions == 1


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_views_that_the_engine_sets_aside_are_not_printed(size):
    lines = [line(f"/{n}", 10 * n) for n in range(20)]
    lines[5:5], lines[15:15] = [line("/future", 10**8)], [line("/past", -(10**8))]
    pages, summary = parse(lines, size)
    assert pages == [f"/{n}" for n in range(20)]
    assert sum(summary.skipped.values()) == 2


def request(page, at, referrer="", purpose="", agent=BROWSER):
    fields = {"msec": NOON + at, "remote_addr": CLIENT, "host": "example.org", "request_uri": page}
    headers = {"http_referer": referrer, "http_sec_purpose": purpose, "http_user_agent": agent}
    return json.dumps(fields | headers)


PREFETCHED = [
    request("/a", 0),
    request("/b", 1, "https://example.org/a", "prefetch;prerender"),
    request("/a", 1, "https://example.org/a", "prefetch"),
    *[request("/d", 2, agent="pagecast-warm")] * 50,
]


@pytest.mark.parametrize(
    ("later", "pages"),
    [
        ([], ["/a"]),
        ([request("/c", 60, "https://example.org/b?x")] * 2, ["/a", "/b", "/c", "/c"]),
        ([request("/c", 60, "https://example.org/a")], ["/a", "/c"]),
        ([request("/c", 60, "https://elsewhere.net/b")], ["/a", "/c"]),
        ([request("/c", 2000, "https://example.org/b")], ["/a", "/c"]),
        ([request("/b", 30), request("/c", 60, "https://example.org/b")], ["/a", "/b", "/c"]),
    ],
)
def test_a_prefetch_is_a_view_only_if_a_later_referrer_shows_it_was_opened(later, pages):
    found, summary = parse(PREFETCHED + later)
    assert (found, summary.skipped) == (pages, {"prefetch": 2, "warming": 50})
