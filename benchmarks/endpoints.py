"""Each HTTP endpoint of an otherwise idle `pagecast run`, on a small site and a large one."""

import json
import time
from contextlib import closing
from http.client import HTTPConnection
from statistics import median

from benchmarks.live import SITES, TOKEN, serving, write_site
from benchmarks.measure import cpu_s, medians, table

PAGE = "/section-0/page-0"
ROUND_S = 0.5  # the kernel counts CPU time in steps of 10 ms
PROOFS = {  # what each answer must hold
    "/": "<html",
    "/static/main.js": "import",
    "/openapi.json": "/v1/next",
    "/healthz": "ok",
    "/readyz": "ready",
    "/metrics": "pagecast_forecast_page_views{",
    "/v1/status": '"through"',
    "/v1/overview": '"busiest":[{',
    "/v1/visits": PAGE,
    "/v1/traffic": '"steps"',
    "/v1/uploads": '"steps"',
    "/v1/alerts": "[",
    "/v1/alerts/history": "[",
    "/v1/accuracy": '"coverage"',
    f"/v1/next?page={PAGE}": '"candidates":[{',
    f"/v1/page?page={PAGE}": '"sources":{',
    f"/v1/whereabouts?page={PAGE}": PAGE,
    "/v1/present": PAGE,
    "/v1/flows": PAGE,
    "/v1/warm": '"probability"',
    "/v1/warm.txt": "/page-",
    "/v1/speculation-rules": "/page-",
    f"/v1/speculation-rules?page={PAGE}": "/page-",
    "/v1/warming": "null",
}


class Client(HTTPConnection):
    def ask(self, target, body=None):
        self.request("POST" if body else "GET", target, body, {"Authorization": f"Bearer {TOKEN}"})
        return self.getresponse()

    def check(self, target, proof, body=None):
        answer = self.ask(target, body)
        text = answer.read().decode()
        assert answer.status < 300 and proof in text, f"{target}: {text[:300]}"

    def post(self, total):
        views = [{"type": "request", "visitor": f"v{n}", "page": PAGE} for n in range(total)]
        body = json.dumps(views).encode()
        return lambda: self.check("/v1/events", f'"accepted":{total},', body)

    def open_stream(self):
        """Up to the ping which says that records will follow."""
        with closing(Client(self.host, self.port)) as other:
            assert other.ask("/v1/stream").readline() == b": ping\n"


def repeat(act, pid):
    """The server's mean CPU time and the median wall time, in ms."""
    before_s, walls_s = cpu_s(pid), []
    while sum(walls_s) < ROUND_S:
        walls_s.append(wall_s(act))
    return 1000 * (cpu_s(pid) - before_s) / len(walls_s), 1000 * median(walls_s)


def wall_s(act):
    started = time.perf_counter()
    act()
    return time.perf_counter() - started


def measure(log, size, runs):
    write_site(log, *size)
    with serving(log) as server, closing(Client("127.0.0.1", server.port)) as client:
        while (
            b"lagging" in (status := client.ask("/v1/status").read()) or b"requests" not in status
        ):
            time.sleep(0.5)
        acts = {f"`{item[0]}`": lambda item=item: client.check(*item) for item in PROOFS.items()}
        acts["`/v1/stream`, to its first ping"] = client.open_stream
        acts |= {f"`POST /v1/events` of {total:,}": client.post(total) for total in (1, 10_000)}
        return {
            name: (1000 * wall_s(act), *medians(repeat(act, server.pid) for _ in range(runs)))
            for name, act in acts.items()
        }


def run(folder, runs):
    small, large = (measure(folder / "events.jsonl", size, runs) for size in SITES.values())
    columns = [f"{site}: {what}" for site in SITES for what in ("first", "CPU", "wall")]
    table("Endpoints, in ms", ["", *columns], ((n, *small[n], *large[n]) for n in small))
