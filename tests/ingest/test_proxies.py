"""Logs that the real HAProxy, Varnish, Caddy and rsyslog write."""

import http.client
import shutil
import socket
import subprocess
import time

import pytest

from tests.ingest.lines import BROWSER, history, views
from tests.services.server import Server, free_ports

REQUESTS = [
    ("GET", "shop.example.org", "/a?x=1", BROWSER),
    ("GET", "blog.example.net", "/caf%c3%a9", BROWSER),
    ("GET", "shop.example.org", "/a", "Mozilla/5.0 (compatible; Googlebot/2.1)"),
    ("GET", "shop.example.org", "/gone", BROWSER),
    ("POST", "shop.example.org", "/a", BROWSER),
]
PAGES, SITES = ["/a", "/caf%C3%A9"], ["shop.example.org", "blog.example.net"]
SKIPPED = {"bot": 1, "status": 1, "method": 1}


def find(program):
    path = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    return path or pytest.skip(f"needs {program}")


class Program(Server):
    """`config` is written to the file `conf`, with its port for PORT."""

    def __init__(self, folder, config, *command):
        super().__init__(folder)
        (self.port,) = free_ports(1)
        (self.folder / "conf").write_text(config.replace("PORT", str(self.port)))
        self.command = [str(word).replace("PORT", str(self.port)) for word in command]

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def browse(self):
        for method, host, target, agent in REQUESTS:
            client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
            client.request(method, target, headers={"Host": host, "User-Agent": agent})
            client.getresponse().read()
            client.close()


def wait_for_requests(log):
    deadline = time.monotonic() + 60
    while not log.exists() or log.read_text().count("HTTP/1.1") < len(REQUESTS):
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.05)


def assert_is_read(log, started, sites=SITES, **table):
    batch = history([log], **table)
    assert sorted(zip(views(batch), views(batch, "site"), strict=True)) == [
        *zip(PAGES, sites, strict=True)
    ]
    assert views(batch, "visitor") == [f"127.0.0.1 {BROWSER}"] * 2
    assert SKIPPED.items() <= batch.lines.skipped.items()
    assert all(started - 1 <= at <= time.time() for at in views(batch, "time"))


HAPROXY = """
global
    log stdout format raw local0
    log tcp@127.0.0.1:%d format rfc5424 local0
defaults
    mode http
    log global
    option httplog
    option dontlognull
    timeout client 60s
    timeout server 60s
    timeout connect 60s
frontend web
    bind 127.0.0.1:PORT
    capture request header User-Agent len 200
    capture request header Host len 64
    http-request return status 404 if { path /gone }
    http-request return status 200 content-type text/html string "A page."
"""
RSYSLOG_TEMPLATES = ["FileFormat", "TraditionalFileFormat", "SyslogProtocol23Format"]
RSYSLOG = 'module(load="imtcp")\ninput(type="imtcp" address="127.0.0.1" port="PORT")\n'


def test_haproxy_on_its_own_and_through_rsyslog(tmp_path):
    logs, started = [tmp_path / name for name in RSYSLOG_TEMPLATES], time.time()
    actions = "".join(f"local0.* {log};RSYSLOG_{log.name}\n" for log in logs)
    options = "-n", "-iNONE", "-f", tmp_path / "rsyslog" / "conf"
    with Program(tmp_path / "rsyslog", RSYSLOG + actions, find("rsyslogd"), *options) as rsyslog:
        command = "env", "TZ=UTC", find("haproxy"), "-db", "-f", "conf"
        with Program(tmp_path / "haproxy", HAPROXY % rsyslog.port, *command) as haproxy:
            haproxy.browse()
            for log in (haproxy.log, *logs):
                wait_for_requests(log)
                assert_is_read(log, started)


VCL = """vcl 4.1;
backend default none;
sub vcl_recv { if (req.url == "/gone") { return (synth(404)); } return (synth(200)); }
"""


def test_varnishncsa(tmp_path):
    started, work, log = time.time(), tmp_path / "work", tmp_path / "ncsa.log"
    options = (
        "-F",
        "-j",
        "none",
        "-T",
        "none",
        "-a",
        "127.0.0.1:PORT",
        "-s",
        "malloc,1m",
        "-l",
        "1m",
    )

    class Varnish(Program):
        def kill(self):
            self.process.terminate()  # so that it stops its child too
            self.process.wait()

    command = find("varnishd"), *options, "-n", work, "-f", tmp_path / "conf"
    with Varnish(tmp_path, VCL, *command) as varnish:
        varnish.browse()
        deadline = time.monotonic() + 60
        while not log.exists() or log.read_text().count("\n") < len(REQUESTS):
            assert time.monotonic() < deadline
            subprocess.run([find("varnishncsa"), "-d", "-n", work, "-w", log], check=True)
    assert_is_read(log, started)


CADDYFILE = """{
    admin off
    auto_https off
}
:PORT {
    bind 127.0.0.1
    log
    respond /gone 404
    respond "A page."
}
"""


def test_caddy_among_its_other_messages(tmp_path):
    started = time.time()
    homes = f"XDG_DATA_HOME={tmp_path}", f"XDG_CONFIG_HOME={tmp_path}"
    command = "env", *homes, find("caddy"), "run", "--adapter", "caddyfile", "--config", "conf"
    with Program(tmp_path, CADDYFILE, *command) as caddy:
        caddy.browse()
        wait_for_requests(caddy.log)
    assert_is_read(caddy.log, started)
