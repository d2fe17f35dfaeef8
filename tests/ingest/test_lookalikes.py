"""Lines that nearly fit a known format are read rightly, or refused with their cause."""

import pytest

from pagecast.errors import PagecastError
from tests.ingest.lines import BROWSER, CLIENT, STAMP, history, read, views
from tests.ingest.samples import COMBINED, COMMON, HOST

ASKED = f'{CLIENT} - - [{STAMP}] "GET /a HTTP/1.1"'
START = '$remote_addr - $remote_user [$time_local] "$request"'
REST = '$status $bytes "$http_referer" "$http_user_agent"'
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


@pytest.mark.parametrize("machine", ["web1", "web1.example.org", "10.0.0.7"])
@pytest.mark.parametrize(
    "time", ["Mar 10 12:00:00", "<134>2026-03-10T12:00:00Z", "2026-03-10T12:00:00.123456+00:00"]
)
def test_syslog_without_a_tag_names_a_machine_and_no_site(time, machine):
    batch = read(f"{time} {machine} {COMBINED}", f"{time} {machine} {HOST} {COMBINED}")
    assert views(batch, "site") == ["default", HOST]
    assert views(batch, "source") == [machine] * 2
    assert views(batch, "visitor") == [f"{CLIENT} {BROWSER}"] * 2


@pytest.mark.parametrize(
    ("text", "cause", "log_format"),
    [
        (
            f"2026-03-10T12:00:00+00:00 web1.example.org {COMBINED}",
            "could be a machine's",
            f"$sent_at $hostname {START} {REST}",
        ),
        (f'{ASKED} 443 200 5 "-" "{BROWSER}"', "a number between", f"{START} $server_port {REST}"),
        (f"{ASKED} 245 304 -", "a number between", f"{START} $took $status $bytes"),
        (f"{COMMON} - {BROWSER}", "without quotes", f"{START} $status $a $b $http_user_agent"),
        (f'{COMMON} "-" {BROWSER}', "without quotes", f'{START} $status $a "$b" $http_user_agent'),
        (
            f'{COMMON} {BROWSER} "-" "10.0.0.7"',
            "without quotes",
            f'{START} $status $bytes $http_user_agent "$a" "$b"',
        ),
    ],
)
def test_a_doubtful_line_is_refused_until_its_format_is_given(text, cause, log_format, tmp_path):
    (log := tmp_path / "log").write_text(text + "\n")
    with pytest.raises(PagecastError, match=f"{cause}.*--format"):
        history([log])
    batch = history([log], format=log_format)
    assert views(batch, "site") == ["default"]
    assert views(batch, "visitor") == [f"{CLIENT} {BROWSER}" if BROWSER in text else CLIENT]


@pytest.mark.parametrize("agent", [GOOGLEBOT, "curl/8.5.0", "Googlebot"])
def test_a_bot_without_quotes_is_no_view(agent):
    assert read(f"{COMMON} - {agent} 0.004").lines.skipped == {"malformed": 1}
    log_format = f"{START} $status $bytes $http_referer $http_user_agent $request_time"
    assert read(f"{COMMON} - {agent} 0.004", format=log_format).lines.skipped == {"bot": 1}


@pytest.mark.parametrize(
    "rest", ["200 404 1234", "200 5 TLSv1.3 HTTP/2.0", "200 5 robot.example", "200 5 TCP_MISS/200"]
)
def test_other_fields_may_follow_the_size(rest):
    assert views(read(f"{ASKED} {rest}")) == ["/a"]


def test_a_few_lines_that_fit_by_chance_do_not_hide_a_wrong_format(tmp_path, caplog):
    (log := tmp_path / "log").write_text("".join(f"{ASKED} {n} 200 5\n" for n in range(150, 300)))
    history([log])
    (warning,) = [one.message for one in caplog.records if one.levelname == "WARNING"]
    assert "most of its first lines cannot be read" in warning
    assert "a number between the request and the status" in warning
