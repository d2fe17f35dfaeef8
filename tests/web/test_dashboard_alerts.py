"""What the dashboard says of a surge, of faults and of the week ahead, in headless Chromium."""

import re

import msgspec
import pytest
from playwright.sync_api import expect

from pagecast.demo.simulate import NewsSite, traffic_history
from pagecast.events import BOT, Event, Events, Kind
from pagecast.records.base import moment
from pagecast.settings import Settings
from tests.web.helper import NOW, START, SURGE_PAGE, HandHost, clicks, serving, surge_goes_on

# The lowest ratio of text to background in the banners, as WCAG 2 defines it.
CONTRAST = """() => {
    const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
        .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4))
        .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
    const ratios = [...document.querySelectorAll(".alarm *")].map((element) => {
        const text = luminance(getComputedStyle(element).color);
        const behind = getComputedStyle(element.closest(".stage, .alarm")).backgroundColor;
        return Math.max(text / luminance(behind), luminance(behind) / text);
    });
    return ratios.length && Math.min(...ratios);
}"""


def alert_of(client, subject):
    return next(alert for alert in client.json("/v1/alerts") if alert["subject"] == subject)


def banner(tab, subject):
    return tab.locator(f"#firing [data-subject={subject}]")


def test_a_surge_has_one_set_of_numbers_then_eases_and_leaves_its_peak(host, client, tab):
    minutes = surge_goes_on(host, minutes=90, every=2)
    assert next(minutes) % 300  # no `traffic` record is due
    tab.goto(client.url)
    traffic, page = alert_of(client, "traffic"), alert_of(client, "page")
    mean, low, high = (f"{traffic[part]:,.0f}" for part in ("forecast", "low", "high"))
    expect(banner(tab, "traffic")).to_contain_text(f"Expect {mean} ({low} to {high})")
    requests = tab.locator(".tile", has_text="Requests, next 5 min").locator(".value")
    expect(requests).to_have_text(f"{mean}{low}\N{EN DASH}{high}")
    expect(tab.locator("#traffic")).to_contain_text("highest ahead")
    expect(banner(tab, "page")).to_contain_text(f"Expect {page['forecast']:,.0f} (")
    row = tab.locator("#pages tr", has_text=SURGE_PAGE)
    expect(row.locator("td").nth(2)).to_have_text(f"{page['forecast']:,.0f}")
    expect(banner(tab, "page")).to_contain_text(re.compile(r"Referred by: \d\d% social.example"))
    assert tab.evaluate(CONTRAST) >= 7

    next(_ for _ in minutes if alert_of(client, "traffic")["easing"])
    expect(banner(tab, "traffic").locator(".stage")).to_have_text("Easing")
    expect(banner(tab, "traffic")).to_contain_text(f"against a usual {traffic['usual']:,.0f}.")
    expect(tab.locator("#firing")).not_to_contain_text("likely")
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(CONTRAST) >= 7

    next(_ for _ in minutes if not client.json("/v1/alerts"))
    past = [one for one in client.json("/v1/alerts/history") if one["page"] == SURGE_PAGE]
    assert past[-1]["peak"] > 3 * past[0]["current"]
    expect(tab.locator("#firing")).to_be_hidden()
    expect(tab.locator("#alerts li", has_text=SURGE_PAGE)).to_contain_text(
        f"peaked at {past[-1]['peak']:,.0f} views"
    )


def test_an_alert_on_another_site_is_a_banner_that_leads_there(host, client, tab):
    host.feed(clicks(NOW, ["/"], "blog") + clicks(NOW, ["/", SURGE_PAGE]), NOW + 60)
    tab.goto(f"{client.url}/#site=blog")
    expect(tab.locator("#elsewhere")).to_contain_text("default: spike of")
    expect(tab.locator("#firing")).to_be_hidden()
    tab.locator("#elsewhere a").click()
    expect(tab.locator("#firing")).to_contain_text(SURGE_PAGE)
    expect(tab.locator("#elsewhere")).to_be_hidden()


def steady(start, minutes, amount, kind=Kind.TRAFFIC, **fields):
    times = range(start, start + 60 * minutes, 20)
    return [Event(time, kind, amount, **fields) for time in times]


@pytest.fixture(scope="module")
def calm():
    """An hour of 600 requests a minute, some of them views."""
    views = [event for minute in range(60) for event in clicks(START + 60 * minute, ["/"])]
    return HandHost().feed(sorted(steady(START, 60, 200) + views), START + 3600)


def test_a_drop_and_server_errors_are_shown(calm, tab):
    host, now = calm.fork(), START + 3600
    with serving(host) as client:
        tab.goto(client.url)
        expect(tab.locator("#traffic")).to_be_visible()
        expect(tab.locator("#errors")).to_be_hidden()
        host.feed(sorted(steady(now, 5, 5) + steady(now, 5, 5, Kind.ERROR)), now + 300)
        expect(banner(tab, "drop")).to_contain_text("Traffic has dropped")
        expect(banner(tab, "errors")).to_contain_text("Requests are failing")
        expect(tab.locator(".tile", has_text="Server errors")).to_contain_text("7550% of requests")
        for chart in "#errors", "#traffic":
            expect(tab.locator(f"{chart} .legend")).to_contain_text("alert")


def test_causes_are_named_and_stay_text(calm, tab):
    host, now, referrer, bot = calm.fork(), START + 3600, "<img src=x>.example", "<i>Bot</i>"
    rush = [
        Event(now + n / 5, visitor=f"r{n}", page="/story", origin=referrer) for n in range(1500)
    ]
    crawl = steady(now, 5, 900, Kind.NOISE, origin=BOT + bot)
    with serving(host.feed(sorted(steady(now, 5, 200) + rush + crawl), now + 300)) as client:
        tab.goto(client.url)
        expect(banner(tab, "traffic")).to_contain_text(re.compile(rf"Bots: \d\d% {bot}"))
        expect(banner(tab, "page")).to_contain_text(f"100% {referrer}")
        banner(tab, "page").get_by_role("link").click()
        expect(tab.locator("#detail li", has_text=referrer)).to_contain_text("100%")
        assert tab.locator("#firing :is(img, i), #alerts :is(img, i), dialog img").count() == 0


def test_the_week_is_shown_against_capacity_with_what_is_planned(tab):
    launch = {"kind": "<b>launch</b>", "time": moment(START + 86_400), "factor": 4}
    settings = Settings(
        forecast={"emit": ["alert"]}, alerts={"traffic": {"capacity": 1000}}, planned=[launch]
    )
    history = traffic_history(NewsSite(START), days=3)
    history = Events.concat([history, Events.of([Event(START - 1, Kind.TRAFFIC)])])
    with serving(HandHost(settings).feed(history, START)) as client:
        tab.goto(client.url)
        most = alert_of(client, "capacity")["high"]
        expect(banner(tab, "capacity")).to_contain_text(f"up to {most:,.0f} requests")
        expect(tab.locator("#week")).to_contain_text(
            f"Up to {most:,.0f} requests a minute, on Wed 10:00: {most / 1000:.0%} of capacity"
        )
        expect(tab.locator("#views")).to_be_hidden()  # it has had none
        expect(tab.locator("#week")).to_contain_text("Planned: <b>launch</b> on Wed 10:00")
        assert tab.evaluate(CONTRAST) >= 7


def test_warming_shows_what_it_spared_and_what_it_cost(host, client, tab):
    report = msgspec.json.decode(host.notes["warming"])
    effect = {"misses_spared": 300, "unwarmed_misses": 400}
    effect |= {"renders_added": 50, "unwarmed_renders": 500}
    host.notes["warming"] = msgspec.json.encode(report | effect)
    tab.goto(client.url)
    expect(tab.locator("#warming")).to_contain_text(
        "300 misses spared (75%), for 50 renders added (10%)"
    )
