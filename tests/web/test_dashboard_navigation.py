"""Getting about the dashboard by link, search, mouse, keyboard and finger, in headless Chromium."""

import re

from playwright.sync_api import expect

from pagecast.events import Event
from tests.web.helper import NOW, START, SURGE_PAGE, HandHost, clicks, serving, surge_goes_on

TOO_SMALL = """() => [...document.querySelectorAll("a, button, input, select")]
    .filter((control) => control.checkVisibility())
    .filter((control) => {
        const {width, height} = control.getBoundingClientRect();
        return Math.min(width, height) < 43.5;
    }).map((control) => control.outerHTML)"""


def test_a_new_site_does_not_take_the_place_of_the_one_that_is_open(host, client, tab):
    tab.goto(client.url)
    tab.locator("#pages a").first.click()
    expect(tab.locator("#detail h2")).to_have_text(SURGE_PAGE)
    stray = Event(NOW, site="a.example", visitor="v", page="/")
    host.feed([stray, *clicks(NOW, ["/"])], NOW + 60)
    for address in None, tab.url, client.url:
        if address:
            tab.goto("about:blank")
            tab.goto(address)
        expect(tab.locator("#site option")).to_have_count(2)
        expect(tab.locator("#site")).to_have_value("default")
        assert "site=default" in tab.url
    tab.goto(f"{client.url}/#site=gone.example")
    expect(tab.locator("#notices")).to_contain_text("No site is called gone.example")
    expect(tab.locator("#views")).to_be_hidden()


def zoom_into_the_past(chart):
    plot = chart.locator(".u-over")
    plot.hover(position={"x": 20, "y": 50})
    chart.page.mouse.down()
    plot.hover(position={"x": 120, "y": 50})
    chart.page.mouse.up()
    expect(chart.get_by_role("button", name="Reset zoom")).to_be_visible()


def expect_unzoomed(chart):
    expect(chart.get_by_role("button", name="Reset zoom")).to_be_hidden()
    plot = chart.locator(".u-over")
    plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 50})
    expect(chart.locator(".legend")).to_contain_text(re.compile(r"10 Mar 14:0\d"))


def test_a_zoom_can_be_reset_and_ends_with_its_page_or_site(host, client, tab):
    host.feed(clicks(NOW, ["/"], "blog") + clicks(NOW, ["/"]), NOW + 60)
    views, detail = tab.locator("#views"), tab.locator("#detail")
    tab.goto(f"{client.url}/#site=default&page={SURGE_PAGE}")
    zoom_into_the_past(detail)
    detail.get_by_role("link", name="/", exact=True).first.click()
    expect_unzoomed(detail)
    tab.keyboard.press("Escape")

    zoom_into_the_past(views)
    views.get_by_role("button", name="Reset zoom").click()
    expect_unzoomed(views)
    zoom_into_the_past(views)
    tab.get_by_label("Site").select_option("blog")
    expect_unzoomed(views)


def test_pages_are_suggested_by_any_part_of_their_names_and_all_can_be_listed(tab):
    pages = ["/world/", "/caf%C3%A9", "/naïve", *(f"/world/story-{n}" for n in range(200, 260))]
    events = [Event(START + n / 2, visitor=f"v{n}", page=page) for n, page in enumerate(pages)]
    with serving(HandHost().feed(events, START + 60)) as client:
        tab.goto(client.url)
        box, matches = tab.get_by_label("Find a page"), tab.locator("#matches")
        box.fill("story-25")
        expect(matches.locator("a")).to_have_count(10)
        box.fill("nothing")
        expect(matches).to_contain_text("No page has “nothing” in its name")
        wanted = {"story-250": "/world/story-250", "/world": "/world/", "/café": "/café"}
        for text, page in (wanted | {"/na%C3%AFve": "/naïve"}).items():
            box.fill(text)
            box.press("Enter")
            expect(tab.locator("#detail h2")).to_have_text(page)
            expect(tab.locator("#detail .tile")).to_have_count(3)
            tab.keyboard.press("Escape")
            expect(tab).not_to_have_url(re.compile("page="))

        box.fill("")
        tab.get_by_role("button", name="All pages").click()
        expect(matches.locator("a")).to_have_count(50)
        matches.get_by_role("button", name="Next").click()
        expect(matches).to_contain_text("51\N{EN DASH}63 of 63")
        tab.goto(f"{client.url}/#page=/world")
        expect(tab.locator("#detail table a").first).to_have_text("/world/")


def test_focus_stays_through_a_refresh(host, client, tab):
    tab.goto(client.url)
    expect(tab.locator("#flow")).to_contain_text("weighted to the last 15 min")
    places = [
        tab.locator("#flow .sankey > div").last.get_by_title("/", exact=True),  # on both sides
        tab.locator("#pages > .body").get_by_title(SURGE_PAGE),
        tab.locator("#firing").get_by_title(SURGE_PAGE),
        tab.locator("#alerts ul"),
    ]
    minutes = surge_goes_on(host, minutes=4)
    for place in places:
        place.focus()
        next(minutes)
        views = client.json("/v1/overview")["views"]["last"]
        expect(tab.locator("#tiles")).to_contain_text(f"{views:,} in the last")
        expect(place).to_be_focused()


def test_every_control_on_a_phone_is_large_enough_for_a_finger(client, tab):
    tab.set_viewport_size({"width": 390, "height": 844})
    tab.goto(client.url)
    expect(tab.locator("#flow a").first).to_be_visible()
    assert tab.evaluate(TOO_SMALL) == []
    tab.get_by_role("button", name="All pages").click()
    tab.locator("#matches a").first.click()
    expect(tab.locator("#detail li a").first).to_be_visible()
    assert tab.evaluate(TOO_SMALL) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
