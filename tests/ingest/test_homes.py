"""Which site an upload joins."""

import pytest

from pagecast.events import Event, Events, Kind
from pagecast.ingest.homes import Homes
from tests.ingest.lines import NOON, history, line, settings

WWW, SHOP = "www.example.org", "shop.example.net"
LINK = f"https://{WWW}/new"


@pytest.mark.parametrize(
    ("hosts", "upload", "table", "site"),
    [
        ([WWW], f"time,page\n{NOON},{LINK}", {}, WWW),
        ([WWW], f"time,page\n{NOON - 10**7},/new", {}, WWW),
        ([WWW] * 20 + ["203.0.113.7"], f"time\n{NOON}", {}, WWW),
        ([""], f"time,page\n{NOON},{LINK}", {}, "default"),
        ([], f"time,page\n{NOON},{LINK}", {}, "default"),
        ([SHOP, WWW], f"time,page\n{NOON},{LINK}", {}, WWW),
        ([SHOP, WWW], f"time,page\n{NOON},https://example.org/new", {}, WWW),
        ([SHOP, WWW], f"time,page\n{NOON},/new", {}, "default"),
        ([SHOP, WWW], f"time,page\n{NOON},{LINK}", {"sites": {"*.org": "news"}}, "news"),
        ([WWW], f"time,page,site\n{NOON},{LINK},mine", {}, "mine"),
        ([WWW], f"time\n{NOON}", {"site": "mine"}, "mine"),
        ([WWW], f'{{"type": "upload", "time": {NOON}, "page": "/new"}}', {}, "default"),
    ],
)
def test_an_upload_joins_the_site_that_the_log_shows(tmp_path, hosts, upload, table, site):
    lines = [f"{host} {line(page)}".lstrip() for page in ["/a.css"] * 50 + ["/a"] for host in hosts]
    (log := tmp_path / "log").write_text("".join(lines))
    (path := tmp_path / "uploads").write_text(upload)
    events = history([log], [path], **table).events
    assert events.site[events.kind == Kind.UPLOAD].tolist() == [site]
    assert not events.referrer.any()


@pytest.mark.parametrize("size", [1, 2, 100])
def test_batches_make_no_difference(size):
    bare, linked = (Event(NOON, Kind.UPLOAD, site="", referrer=host) for host in ("", SHOP))
    www, shop = (Event(NOON, site=host) for host in (WWW, SHOP))
    events, homes = Events.of([bare, www, linked, shop, shop, linked, bare]), Homes()
    for start in range(0, len(events), size):
        homes.place(events[start : start + size], settings().input)
    assert events.site[events.kind == Kind.UPLOAD].tolist() == ["default", WWW, SHOP, WWW]
    assert homes.views == {WWW: 1, SHOP: 2}
