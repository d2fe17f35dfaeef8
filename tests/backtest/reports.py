"""Look at an HTML report as its reader would."""

import re
from base64 import b64decode
from xml.etree import ElementTree

PHONE_PX, A4_PX = 390, 680  # A4 without its margins
SMALLEST_TEXT_PX = 9.5
CHART_TEXT_PX = 12  # at a chart's natural size


def drawings(html):
    found = re.findall(r'"page" src="data:image/svg\+xml;base64,([^"]+)"', html)
    return [ElementTree.fromstring(b64decode(drawing)) for drawing in found]


def assert_readable(html, browser):
    """Nothing is cut off or has to be scrolled to, and no chart is shrunk past reading."""
    for media, width in ("screen", PHONE_PX), ("print", A4_PX):
        tab = browser.new_page(viewport={"width": width, "height": 800})
        tab.emulate_media(media=media)
        tab.set_content(html)
        too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)"
        assert tab.locator("html, figure").evaluate_all(too_wide) == []
        scales = tab.locator("img:visible").evaluate_all(
            "all => all.map(e => e.width / e.naturalWidth)"
        )
        assert min(scales) * CHART_TEXT_PX >= SMALLEST_TEXT_PX
        assert max(scales) < 1.2
        tab.close()
