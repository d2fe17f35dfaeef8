import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from pagecast.errors import PagecastError
from pagecast.events import Event
from pagecast.settings import changed
from pagecast.web.metrics import HELP, PREFIX
from tests.web.helper import START, SURGE_PAGE, HandHost, serving, surge_goes_on

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


@pytest.fixture
def promtool(program):
    def run(*arguments, text=""):
        command = [program("promtool", "prometheus"), *map(str, arguments)]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def scrape(client, name=None):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return [s for family in families for s in family.samples if name in (None, s.name)]


def test_metrics_pass_prometheus_lint_and_are_documented(client, promtool):
    promtool("check", "metrics", text=client.get("/metrics").text)
    manual = (ROOT / "docs/operating.md").read_text()
    assert [name for name in HELP if f"`{name}`" not in manual] == []


def test_forecasts_are_the_records_numbers_for_a_capped_set_of_pages(host, client):
    record = client.json("/v1/visits")[0]
    minute = [s for s in scrape(client) if s.labels.get("horizon_seconds") == "60"]
    totals = {s.labels["bound"]: s.value for s in minute if s.name == "pagecast_forecast_views"}
    pages = {s.labels["page"]: s.value for s in minute if "page" in s.labels}
    assert totals == record["total"]
    assert len(record["pages"]) > host.settings.web.metric_pages
    assert pages == {row["page"]: row["mean"] for row in record["pages"][:20]}


def values(samples, name, by, **labels):
    ours = (s for s in samples if s.name == PREFIX + name and labels.items() <= s.labels.items())
    return {sample.labels[by]: sample.value for sample in ours}


@pytest.mark.parametrize("every_s", [60, 300])
def test_every_minute_of_a_surge_has_one_set_of_numbers(news, every_s):
    host, compared = news.fork(forecast={"every_s": every_s}, web={"metric_pages": 1000}), set()
    with serving(host) as client:
        for end in surge_goes_on(host, minutes=12):
            samples, overview = scrape(client), client.json("/v1/overview")
            requests = values(samples, "forecast_events", "bound", stream="requests")
            views = values(samples, "forecast_views", "bound", horizon_seconds="300")
            pages = values(samples, "forecast_page_views", "page", horizon_seconds="300")
            assert sum(pages.values()) <= views["mean"] <= requests["mean"]

            (record,) = client.json("/v1/traffic/now")
            assert {bound: record["steps"][0][bound] for bound in requests} == requests
            for name, numbers in ("traffic", requests), ("views", views):
                line = overview[name]["timeline"]
                assert overview[name]["forecast"] == numbers
                assert line["forecast"][line["time"].index(end + 300)] == [*numbers.values()]
            for alert in client.json("/v1/alerts"):
                compared.add(alert["page"])
                if alert["subject"] == "traffic":
                    assert [alert["forecast"], alert["low"], alert["high"]] == [*requests.values()]
                else:
                    assert alert["forecast"] == pages[alert["page"]]
    assert compared >= {None, SURGE_PAGE}


def test_stale_forecasts_are_absent_not_zero(host, client):
    host.clock += 3600
    assert scrape(client, "pagecast_forecast_views") == scrape(client, "pagecast_visitors") == []
    assert {s.labels["state"] for s in scrape(client, "pagecast_forecast_state") if s.value} == {
        "stale"
    }


def test_a_pages_name_stays_one_label(promtool):
    page = '/a"} 1\n\\'
    events = [Event(START + n, visitor=f"v{n}", page=page) for n in range(9)]
    with serving(HandHost().feed(events, START + 60)) as client:
        promtool("check", "metrics", text=client.get("/metrics").text)
        assert {s.labels["page"] for s in scrape(client, "pagecast_forecast_page_views")} == {page}


def test_metrics_are_served_while_the_store_is_down(host, client):
    async def recall(name):
        raise PagecastError("Redis cannot be reached")

    host.recall = recall
    assert scrape(client, "pagecast_ready")
    assert not scrape(client, "pagecast_warming_verdict")


def test_the_rules_fire_when_they_should(promtool):
    promtool("check", "rules", DEPLOY / "prometheus-rules.yml")
    promtool("test", "rules", Path(__file__).with_name("rules_test.yml"))


def test_every_deployed_query_finds_real_series(host, client, promtool, tmp_path):
    """Prometheus evaluates each against a real scrape; a rule only in its selectors."""
    host.status.lines.skip("malformed")
    host.settings = changed(host.settings, "scaling", replica_capacity=5)
    grafana = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
    keda = yaml.safe_load((DEPLOY / "keda.yml").read_text())
    rules = (DEPLOY / "prometheus-rules.yml").read_text()
    queries = [target["expr"] for panel in grafana["panels"] for target in panel["targets"]]
    queries += [keda["spec"]["triggers"][0]["metadata"]["query"]]
    queries += re.findall(PREFIX + r"\w+(?:\{.*?\})?", rules)
    for variable in grafana["templating"]["list"][1:]:
        queries += [re.sub(r"label_values\((\w+), (\w+)\)", r'\1{\2!=""}', variable["query"])]

    def filled(query):
        values = {"$site": "default", "$horizon": "300", "$__rate_interval": "5m"}
        return re.sub(r"\$\w+", lambda name: values[name[0]], query)

    def series(sample):
        labels = ",".join(f"{key}={json.dumps(value)}" for key, value in sample.labels.items())
        return {"series": f"{sample.name}{{{labels}}}", "values": f"{sample.value:f}+0x5"}

    found = [{"labels": "{}", "value": 1}]
    checks = [
        {"expr": f"count({filled(query)}) > bool 0", "eval_time": "5m", "exp_samples": found}
        for query in queries
    ]
    test = {
        "interval": "1m",
        "input_series": list(map(series, scrape(client))),
        "promql_expr_test": checks,
    }
    (tmp_path / "test.yml").write_text(json.dumps({"tests": [test]}))
    assert len(queries) > 30
    promtool("test", "rules", tmp_path / "test.yml")


def test_systemd_accepts_the_unit(program, tmp_path):
    unit = (DEPLOY / "pagecast.service").read_text()
    installed = tmp_path / "pagecast.service"
    installed.write_text(unit.replace("/opt/pagecast/bin/pagecast", "/bin/true"))
    command = [program("systemd-analyze", "systemd"), "verify", installed]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0
    assert "pagecast.service" not in done.stderr
