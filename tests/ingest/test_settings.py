"""Settings from the file, the environment and flags."""

from pathlib import Path

import pytest

from pagecast.errors import PagecastError
from pagecast.ingest.records import read_records
from pagecast.settings import Settings
from pagecast.settings.load import load


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("pagecast.toml")


def test_flags_beat_the_environment_which_beats_the_file(file, monkeypatch):
    file.write_text("\ufeff[forecast]\ntop = 1\nlateness_s = 1\nevery_s = 120\n")
    monkeypatch.setenv("PAGECAST_FORECAST__TOP", "2")
    monkeypatch.setenv("PAGECAST_FORECAST__LATENESS_S", "2")
    forecast = load(None, {"forecast.top": 3, "forecast.every_s": None}).forecast
    assert (forecast.top, forecast.lateness_s, forecast.every_s) == (3, 2, 120)


def test_the_file_can_be_named(monkeypatch):
    Path("other.toml").write_text('timezone = "Asia/Tokyo"')
    monkeypatch.setenv("PAGECAST_CONFIG", "other.toml")
    assert load().timezone.key == "Asia/Tokyo"
    with pytest.raises(PagecastError, match=r"missing\.toml: No such file"):
        load(Path("missing.toml"))


def test_short_names_lists_and_secret_files(file, monkeypatch):
    Path("redis").write_text("redis://:hush@127.0.0.1\n")
    Path("token").write_text("a-long-enough-secret-token\n")
    file.write_text('[web]\ntoken_file = "token"')
    monkeypatch.setenv("PAGECAST_KAFKA", "127.0.0.1:9092")
    monkeypatch.setenv("PAGECAST_REDIS_FILE", "redis")
    monkeypatch.setenv("PAGECAST_INPUT__BOTS", "a, b")
    monkeypatch.setenv("PAGECAST_INPUT__SITES", '{"*": "all"}')
    settings = load()
    assert settings.cluster.kafka == "127.0.0.1:9092"
    assert settings.cluster.redis.get_secret_value() == "redis://:hush@127.0.0.1"
    assert settings.web.token.get_secret_value() == "a-long-enough-secret-token"
    assert (settings.input.bots, settings.input.sites) == (("a", "b"), {"*": "all"})


def test_unrelated_variables_are_passed_over(monkeypatch):
    for name in ("PORT", "WEB", "WEB_PORT", "KAFKA_PORT_9092_TCP", "TEST__X", "INPUT_FILE"):
        monkeypatch.setenv(f"PAGECAST_{name}", "tcp://127.0.0.1:1")
    assert load() == Settings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[forecast]\ntop = 'hush'",
            "forecast.top (from pagecast.toml): should be a valid integer",
        ),
        ("[input]\ntemplate = ['hush']", "no such setting; did you mean input.templates?"),
        ("trusted_proxies = ['hush']", "did you mean input.trusted_proxies?"),
        ("[input]\ntrusted_proxies = ['hush']", "input.trusted_proxies[0] "),
        ("[input]\nbots = 'hush'", "input.bots (from pagecast.toml): should be a list"),
        ("[input]\nfeeds = ['ftp://hush']", "input.feeds[0].url "),
        ("[input]\nformat = 'x'", "input.format"),
        ("[web]\ntoken_file = 'hush'", "web.token_file: its file cannot be read"),
        ("[web]\ntoken = hush", "line 2"),
        ("timezone = 'Mars/Olympus'", "timezone "),
    ],
)
def test_a_mistake_gets_one_line_with_the_key_and_no_value(file, text, message):
    file.write_text(text)
    with pytest.raises(PagecastError) as raised:
        read_records([], load())
    assert message in str(raised.value)
    assert "hush" not in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_mistake_in_the_environment_says_so(monkeypatch):
    monkeypatch.setenv("PAGECAST_WEB__PROT", "80")
    with pytest.raises(PagecastError, match=r"web\.prot \(from the environment\).*web\.port"):
        load()
