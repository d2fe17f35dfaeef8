"""`pagecast parse`, and cases that need the engine's first two stages."""

import json
import random
import subprocess
import sys

import pytest

from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Events
from pagecast.ingest.views import ViewFinder
from tests.ingest.lines import BROWSER, CLIENT, ISO, NOON, line, read, settings


def parse(lines, size=1000, in_order=True):
    """The pages printed and the summary, which for lines in order must be that of a replay."""
    finder, pipeline = ViewFinder(), Pipeline()
    found = [finder.find(read(*lines[at : at + size])) for at in range(0, len(lines), size)]
    pages, summary = Events.concat(found).page.tolist(), finder.summary(1800)
    assert summary.views == len(pages)
    if in_order:
        pipeline.handle(Arrival(read(*lines), ended=True), settings())
        assert summary == pipeline.summary()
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
def test_every_view_is_printed_in_file_order_whatever_its_time(size):
    times = [10 * n for n in range(20)] + [10**8, -(10**8), 2000, 1990]
    random.Random(1).shuffle(times)
    pages, summary = parse([line(f"/{at}", at) for at in times], size, in_order=False)
    assert pages == [f"/{at}" for at in times]
    assert (summary.accepted, summary.skipped, summary.sessions) == (24, {}, 3)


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
        ([request("/b.png", 9, "https://example.org/b")] * 2, ["/a", "/b"]),
        ([request("/b.png", 9, "https://example.org/b", "prefetch;prerender")], ["/a"]),
        ([request("/c", 2000, "https://example.org/b")], ["/a", "/c"]),
        ([request("/b", 30), request("/c", 60, "https://example.org/b")], ["/a", "/b", "/c"]),
    ],
)
@pytest.mark.parametrize("size", [1, 1000])
def test_a_prefetch_is_a_view_only_if_a_later_referrer_shows_it_was_opened(later, pages, size):
    found, summary = parse(PREFETCHED + later, size)
    summary.skipped.pop("asset", None)
    assert (found, summary.skipped) == (pages, {"prefetch": 2, "warming": 50})


@pytest.mark.parametrize("size", [1, 1000])
def test_a_frameworks_prefetch_is_a_view_once_anything_names_it(size):
    def asked(target, at, referrer):
        return line(target, at).replace('"-"', f'"https://{referrer}"')

    lines = [line("/a"), *(asked(f"{page}?_rsc=1x", 1, "x.org/a") for page in ("/", "/b", "/c"))]
    assert parse(lines, size)[0] == ["/a"]
    lines += [asked("/b.png", 5, "x.org/b"), asked("/d", 9, "search.example/")]
    assert parse(lines, size)[0] == ["/a", "/b", "/d"]
