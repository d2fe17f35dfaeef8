from urllib.parse import urljoin, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pagecast.engine.outputs.url_policy import may_fetch
from pagecast.settings.warming import WarmingSettings
from pagecast.warming import hints
from tests.warming.helper import UNSAFE, record

DEFAULTS = WarmingSettings()

DENIED = r"""
/LogOut /log-out /user/sign_out /logout.php /%256Cogout /%2525256Cogout /index.php?do=logout
/?a=logout /api/user-logout /cart /en/cart/ /cart;x=1 /checkout/pay /shop/add_to_cart/7
/admin /wp-admin/edit.php /wp-login.php /my-account/orders /unsubscribe/7 /post/7/delete
/reset-password/x /a?token=1 /a?x=1&access_token=1 /a?_wpnonce=1 /a;jsessionid=1 /a?sig=1
/d/3f2b8c1e-9a4d-4e7b-8c21-0d5e6f7a8b9c /d/9f86d081884c7d659a2feaa0c55ad015 /s/aZ3kP9qLm2Xw8RtY
/v/eyJhbGciOiJIUzI1NiJ9.e30.x /item/{id} /item/%7Bid%7D /a/../b /a/%2e%2e/b /\other.example.net
/%2Fother.example.net http://other.example.net/ @other.example.net news /a%0d%0aX:1 /a#b
"""
ALLOWED = """
/ /news/1 /list?page=2 /news/cart-horse-wins /cartoons/ /blog/outage /catalog-outlet /café
/news/administration-resigns /design-outline /docs/tokenizer /a%20b /status/1234567890123456789
/2026/03/10/a-long-title-of-an-article-with-2-numbers-in-it-7.html /wiki/Apollo11MissionReport
"""


@pytest.mark.parametrize("page", [*DENIED.split(), "", "/a\n", "/" + "a/" * 2000])
def test_denied(page):
    assert not may_fetch(page, DEFAULTS)


@pytest.mark.parametrize("page", ALLOWED.split())
def test_allowed(page):
    assert may_fetch(page, DEFAULTS)


def test_users_add_to_the_policy_and_make_exceptions():
    settings = WarmingSettings(deny=("/drafts/*", "/a?b[]=*"), allow=("/docs/*", "/drafts/open"))
    assert may_fetch("/docs/admin/", settings)
    for page in (
        "/drafts/open",
        "/Drafts/1",
        "/a?b[]=1",
        "/%64rafts/1",
        "/docs/../admin",
        "/docs/{id}",
    ):
        assert not may_fetch(page, settings)


def test_unsafe_candidates_reach_neither_rules_nor_list():
    rules = hints.speculation_rules(hints.likeliest(record(UNSAFE)), DEFAULTS)
    (rule,) = rules["prefetch"]
    assert (rule["urls"], rule["relative_to"]) == (["/news/1"], "document")
    assert rule["eagerness"] != "immediate"
    assert hints.url_list(UNSAFE, DEFAULTS) == "/news/1\n"
    targeted = WarmingSettings(target="https://www.example.org/")
    assert hints.url_list(["/é b"], targeted) == "https://www.example.org/%C3%A9%20b\n"
    assert hints.speculation_rules(["/logout"], DEFAULTS) == {"prefetch": []}


@given(st.lists(st.sampled_from([*'/\\@:.?# \t\n<"%', "%2f", "%5c", "%25", "a.example", "é"])))
def test_a_listed_url_is_one_line_and_stays_on_the_site(parts):
    for url in hints.url_list(["/" + "".join(parts)], DEFAULTS).splitlines():
        assert urlsplit(urljoin("https://www.example.org/", url)).netloc == "www.example.org"
        assert url.startswith("/") and not set(url) & set(' \t\\<"#')


@pytest.mark.parametrize(
    "target",
    ["example.org", "ftp://a", "http://a/b", "http://u:p@a", "http://a?x", "http://a:99999"],
)
def test_a_target_is_an_origin(target):
    with pytest.raises(ValidationError):
        WarmingSettings(target=target)
