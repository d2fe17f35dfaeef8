"""The warmer's pacing and patience, on a virtual clock."""

import asyncio
from itertools import pairwise

import pytest

from pagecast.settings.warming import WarmingSettings
from pagecast.warming.answers import Answer
from pagecast.warming.warmer import Warmer
from tests.warming.helper import T0, in_virtual_time, record

MANY = [f"/{number}" for number in range(500)]
OK, MISS, HIT = (Answer(200, {"x-cache": word}) for word in ("", "MISS", "HIT"))


def warm(answer, offers, for_s, takes_s=0.01, **settings):
    """The (start, page) of each request, and the report. `answer` gets those so far."""
    requests = []

    async def main():
        clock = asyncio.get_running_loop().time

        async def fetch(page, check):
            requests.append((clock(), page))
            result = answer(requests)
            await asyncio.sleep(takes_s)
            return result

        options = WarmingSettings(target="http://127.0.0.1", **settings)
        warmer = Warmer(options, fetch, lambda: T0 + clock(), show=lambda url: None)
        task = asyncio.create_task(warmer.run())
        for at_s, pages in offers.items():
            await asyncio.sleep(at_s - clock())
            warmer.offer(record(pages, T0 + at_s))
        await asyncio.sleep(for_s - clock())
        assert not task.done()
        return warmer.report

    return requests, in_virtual_time(main())


def gaps(requests):
    return [later - earlier for (earlier, _), (later, _) in pairwise(requests)]


def always(pages, until_s):
    return dict.fromkeys(range(0, until_s, 15), pages)


def test_overload():
    def answer(requests):
        return Answer(503, {"retry-after": "30"}) if len(requests) == 5 else OK

    requests, report = warm(answer, {0: MANY, 45: ["/fresh"]}, 120, rate_per_s=2)
    assert [page for _, page in requests] == [*MANY[:5], "/fresh"]
    assert min(gaps(requests)) >= 0.5
    assert (report.dropped, report.requests["overloaded"]) == (495, 1)

    requests, _ = warm(answer, always(MANY, 60), 60, rate_per_s=2)
    assert 30 <= gaps(requests)[4] < 31 and min(gaps(requests)) >= 0.5


def test_the_rate_is_used_but_idle_time_earns_no_burst():
    requests, _ = warm(lambda _: OK, {100: MANY}, 110, rate_per_s=2, concurrency=8)
    assert 19 <= len(requests) <= 21 and min(gaps(requests)) >= 0.5


def test_concurrency_is_capped():
    requests, _ = warm(lambda _: OK, {0: MANY}, 10, takes_s=1, rate_per_s=1000, concurrency=3)
    assert max(sum(at - 0.999 < other <= at for other, _ in requests) for at, _ in requests) == 3


@pytest.mark.parametrize("answer", [Answer(429), Answer(500), Answer(error="no answer")])
def test_pauses_double_while_the_target_fails(answer):
    requests, report = warm(lambda _: answer, always(MANY, 100), 100)
    assert gaps(requests) == pytest.approx([5, 10, 20, 40], abs=0.3)
    assert report.verdict == "not_working"


def test_slow_answers_lower_the_rate():
    requests, _ = warm(lambda _: OK, always(MANY, 90), 90, takes_s=3, concurrency=16)
    assert gaps(requests)[0] == pytest.approx(0.5, abs=0.01) and gaps(requests)[-1] >= 16


@pytest.mark.parametrize(
    ("answer", "asked"),
    [
        (MISS, 2),
        (Answer(200, {"cf-cache-status": "DYNAMIC"}), 1),
        (Answer(200, {"set-cookie": "id=1"}), 1),
        (Answer(404), 1),
        (Answer(302), 1),
        (Answer(200, too_large=True), 1),
    ],
)
def test_hopeless_pages_are_given_up(answer, asked):
    requests, report = warm(lambda _: answer, always(["/a"], 600), 600)
    assert (len(requests), report.verdict) == (asked, "not_working")


def test_only_a_sample_of_fills_is_checked():
    def answer(requests):
        return HIT if requests[-1][1] in [page for _, page in requests[:-1]] else MISS

    _, report = warm(answer, always(MANY[:60], 45), 55, concurrency=1)
    assert (report.requests["filled"], report.checks_hit, report.verdict) == (60, 5, "working")


@pytest.mark.parametrize(("answer", "hint"), [(OK, "X-Cache-Status"), (HIT, "ttl_s")])
def test_no_success_is_claimed_without_evidence(answer, hint):
    _, report = warm(lambda _: answer, {0: MANY[:10]}, 10)
    assert report.verdict == "unknown" and hint in report.detail


def test_a_dry_run_fetches_nothing():
    requests, report = warm(lambda _: OK, {0: MANY}, 10, dry_run=True)
    assert (requests, report.verdict) == ([], "dry_run")
