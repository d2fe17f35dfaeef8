"""Warming on real nginx and Varnish: twin caches get the same simulated visitors, in real time.

Each `pagecast run` has default settings, and follows its cache's log after an hour of history.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import numpy as np
from aiohttp import web

from benchmarks.measure import table
from pagecast.demo.simulate import AGENTS, NewsSite
from pagecast.events import Kind
from pagecast.settings.warming import BROWSER_ENCODINGS
from tests.services.caches import Nginx, Varnish
from tests.services.server import free_ports

TTL_S, RENDER_S = 60, 0.05
HISTORY_S, START_UP_S = 3600, 60
DEPLOY_S, END_S = 480, 840  # the caches that serve stale pages begin empty, and are emptied again
STALE_SPANS = {"began empty": (60, 360), "was emptied": (DEPLOY_S + 60, END_S)}
PLAIN_SPAN = 120, END_S
# Keeping the top N warm: by a request each lifetime, or by asking until each page has expired.
TOP_N = {"timer": (60, 130, 220), "polling": (35, 50, 65)}


def visitors(seed):
    """The (second, visitor, page) of views: 400 pages, and about five views a second."""
    start = NewsSite.start + 7 * 3600
    site = NewsSite(start, seed, sessions_per_minute=113, uploads_per_hour=32)
    events = site.until(start + HISTORY_S + END_S)
    views = events[events.kind == Kind.VIEW]
    seconds = views.time - start - HISTORY_S + np.random.default_rng(seed).random(len(views))
    return sorted(zip(seconds.tolist(), views.visitor, views.page, strict=True))


def log_line(cache, host, at, visitor, page):
    if isinstance(cache, Varnish):
        stamp = datetime.fromtimestamp(at, UTC).strftime("[%d/%b/%Y:%H:%M:%S +0000]")
        request = f"GET http://{host}{page} HTTP/1.1"
        return f'127.0.0.1 {stamp} "{request}" 200 "{AGENTS[0]}" "{visitor}, 127.0.0.1" -\n'
    fields = {"msec": f"{at:.3f}", "host": host, "remote_addr": "127.0.0.1"}
    fields |= {"request": f"GET {page} HTTP/1.1", "status": 200, "http_user_agent": AGENTS[0]}
    fields |= {"http_x_forwarded_for": visitor, "upstream_cache_status": ""}
    return json.dumps(fields, separators=(",", ":")) + "\n"


class Rig:
    def __init__(self, views, warmers):
        self.views, self.warmers = views, warmers
        self.popularity = Counter(page for second, _, page in views if second < 0)
        self.misses, self.renders = defaultdict(list), defaultdict(list)  # seconds, by host
        self.ports, self.reports = {}, {}

    def now(self):
        return time.time() - self.began

    def hosts(self, program):
        twins = [
            f"{kind}-{name}" for kind in ("stale", "plain") for name in ("none", *self.warmers)
        ]
        twins += [f"plain-{way}-{pages}" for way, sizes in TOP_N.items() for pages in sizes]
        return [f"{twin}.{program}.example.org" for twin in twins]

    async def render(self, request):
        self.renders[request.host].append(self.now())
        await asyncio.sleep(RENDER_S)
        return web.Response(text="A page.", content_type="text/html")

    async def waited(self, cache, host, page, visitor="::1"):
        headers = {"Host": host, "X-Forwarded-For": visitor}
        async with self.browser.get(cache.url + page, headers=headers) as answer:
            await answer.read()
            answer.raise_for_status()
            if isinstance(cache, Varnish):
                return " " not in answer.headers["X-Varnish"]
            return answer.headers["X-Cache-Status"] in ("MISS", "EXPIRED")

    async def view(self, cache, host, second, visitor, page):
        if await self.waited(cache, host, page, visitor):
            self.misses[host].append(second)

    async def keep_warm(self, cache, host, page, way, first_s):
        due = first_s
        while due < END_S:
            await asyncio.sleep(due - self.now())
            rendered = await self.waited(cache, host, page)
            due = due + TTL_S if way == "timer" else self.now() + (TTL_S if rendered else 0.5)

    def start_warmer(self, stack, cache, host, command):
        history = (view for view in self.views if view[0] < -START_UP_S)
        with cache.access_log(host).open("a") as log:
            log.writelines(log_line(cache, host, self.began + s, *view) for s, *view in history)
        if isinstance(cache, Varnish):
            cache.start_log(host)
        folder, (self.ports[host],) = cache.folder / f"run-{host}", free_ports(1)
        folder.mkdir()
        (folder / "pagecast.toml").write_text(
            f"[input]\nformat = '{cache.log_format}'\ntrusted_proxies = ['127.0.0.1']\n"
            f"[warming]\ntarget = '{cache.url}'\nhost = '{host}'\n"
        )
        words = [*command, "run", cache.access_log(host), "--port", str(self.ports[host])]
        out = stack.enter_context((folder / "output").open("w"))
        process = subprocess.Popen(words, cwd=folder, stdout=out, stderr=out)
        stack.callback(lambda: (process.terminate(), process.wait()))

    async def run(self, folder):
        origin = web.ServerRunner(web.Server(self.render, access_log=None))
        await origin.setup()
        (port,) = free_ports(1)
        await web.TCPSite(origin, "127.0.0.1", port).start()
        headers = {"User-Agent": AGENTS[0], "Accept-Encoding": BROWSER_ENCODINGS}
        with ExitStack() as stack:
            caches = [
                stack.enter_context(kind(folder / name, port, self.hosts(name), TTL_S))
                for name, kind in (("nginx", Nginx), ("varnish", Varnish))
            ]
            self.began = time.time() + START_UP_S
            twins = [(cache, host) for cache in caches for host in cache.hosts]
            for cache, host in twins:
                if command := self.warmers.get(host.partition(".")[0].partition("-")[2]):
                    self.start_warmer(stack, cache, host, command)
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
            async with aiohttp.ClientSession(headers=headers, connector=connector) as self.browser:
                await self.visit(twins)
                for host, port in self.ports.items():
                    async with self.browser.get(f"http://127.0.0.1:{port}/v1/warming") as answer:
                        self.reports[host] = await answer.json()
        await origin.cleanup()

    async def visit(self, twins):
        async with asyncio.TaskGroup() as tasks:
            for cache, host in twins:
                _, way, *size = host.partition(".")[0].split("-")
                top = self.popularity.most_common(int(size[0])) if size else []
                for rank, (page, _) in enumerate(top):
                    tasks.create_task(
                        self.keep_warm(cache, host, page, way, TTL_S * rank / len(top))
                    )
                if host.startswith("stale"):
                    asyncio.get_running_loop().call_later(DEPLOY_S - self.now(), cache.empty, host)
            for view in (view for view in self.views if view[0] >= 0):
                await asyncio.sleep(view[0] - self.now())
                for cache, host in twins:
                    tasks.create_task(self.view(cache, host, *view))

    def effect(self, twin, program, span):
        """The share of misses avoided, and the renders over those of the unwarmed twin."""

        def ratio(events):
            names = twin, twin.partition("-")[0] + "-none"
            seconds = (np.array(events[f"{name}.{program}.example.org"]) for name in names)
            own, plain = (np.sum((span[0] <= one) & (one < span[1])) for one in seconds)
            return float(own / plain)

        return 1 - ratio(self.misses), ratio(self.renders)

    def top_n_avoids(self, way, program, renders):
        """Between the sizes that were run, at the same renders."""
        effects = [self.effect(f"plain-{way}-{size}", program, PLAIN_SPAN) for size in TOP_N[way]]
        avoided, costs = np.transpose([(0, 1), *effects])
        return float(np.interp(renders, costs, avoided, right=np.nan))

    def show(self):
        cases = [(program, name) for program in ("nginx", "varnish") for name in self.warmers]
        rows = [
            (program, name, case, *self.effect(f"stale-{name}", program, span))
            for program, name in cases
            for case, span in STALE_SPANS.items()
        ]
        columns = "Cache", "Warmer", "It", "Misses avoided", "Renders"
        table("Serving stale pages: minutes 2 to 6", columns, rows)
        rows = []
        for program, name in cases:
            avoided, renders = self.effect(f"plain-{name}", program, PLAIN_SPAN)
            rivals = [self.top_n_avoids(way, program, renders) for way in TOP_N]
            rows.append((program, name, renders, avoided, *rivals))
        columns = "Cache", "Warmer", "Renders", "Misses avoided", *(f"Top N, {w}" for w in TOP_N)
        table("Serving no stale page: minutes 3 to 14", columns, rows)
        rows = []
        for host, report in self.reports.items():
            plain = host.partition("-")[0] + "-none." + host.partition(".")[2]
            spared = len(self.misses[plain]) - len(self.misses[host])
            added = len(self.renders[host]) - len(self.renders[plain])
            said = report.get("misses_spared", ""), report.get("renders_added", "")
            share = added / len(self.renders[plain])
            rows.append((host, spared, said[0], added, said[1], share, report["verdict"]))
        columns = "Twin", "Spared", "Reported", "Added", "Reported", "Share", "Verdict"
        table("The whole run, and the warmer's own report", columns, rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.caches", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--beside", metavar="COMMAND", help="another release's pagecast")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the logs")
    options = parser.parse_args()
    warmers = {"pagecast": [sys.executable, "-m", "pagecast"]}
    rig = Rig(
        visitors(options.seed), warmers | ({"other": [options.beside]} if options.beside else {})
    )
    viewed = [page for second, _, page in rig.views if second >= 0]
    pages = len({page for *_, page in rig.views})
    print(f"{len(viewed) / END_S:.1f} views a second, of {pages} pages.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(rig.run(options.keep or Path(folder)))
    rig.show()


if __name__ == "__main__":
    main()
