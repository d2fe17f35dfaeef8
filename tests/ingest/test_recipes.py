"""The recipes in docs/logs.md, with logs that a real nginx writes."""

import re
import shutil
import socket
from pathlib import Path

import pytest

from pagecast.ingest.reader import Reader
from pagecast.settings.input import InputSettings
from pagecast.settings.load import load
from tests.ingest.lines import BROWSER, CLIENT, history, views
from tests.services.server import Server, free_ports

DOC = (Path(__file__).parents[2] / "docs" / "logs.md").read_text("utf-8")
(RECIPE,) = re.findall(r"```nginx\n(.*?)```", DOC, re.DOTALL)
PASTED = re.search(r"^format = ('.*')$", DOC, re.MULTILINE)[1]
CONF = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    %s
    %s
    log_format pasted %s;
    access_log combined.log combined; access_log recipe.log pagecast;
    access_log unescaped.log unescaped; access_log pasted.log pasted;
    server {
        listen 127.0.0.1:%d;
        location / { default_type text/html; return 200 "A page."; }
        location /gone { return 404; }
    }
}
"""
REQUESTS = [
    (b"/a?utm_source=x", b""),
    (b"/caf\xc3\xa9", b""),
    (b'/say"so\\', b"Referer: \xff\\x22\r\n"),
    (b"/a.css", b""),
    (b"/gone", b""),
    (b"/next", b"Sec-Purpose: prefetch;prerender\r\n"),
]
PAGES = ["/a", "/caf%C3%A9", "/say%22so%5C"]


class Nginx(Server):
    def __init__(self, program, folder):
        super().__init__(folder)
        (self.port,) = free_ports(1)
        unescaped = RECIPE.replace("pagecast escape=json", "unescaped")
        (folder / "nginx.conf").write_text(CONF % (RECIPE, unescaped, PASTED, self.port))
        self.command = [program, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def get(self, target, headers):
        usual = f'Host: example.org\r\nUser-Agent: {BROWSER} "x"\r\nX-Forwarded-For: {CLIENT}\r\n'
        with socket.create_connection(("127.0.0.1", self.port)) as client:
            client.sendall(b"GET %s HTTP/1.0\r\n%s%s\r\n" % (target, usual.encode(), headers))
            while client.recv(4096):  # nginx logs before it closes
                pass


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        pytest.skip("needs nginx: apt-get install nginx-light")
    with Nginx(program, tmp_path_factory.mktemp("nginx")) as nginx:
        for request in REQUESTS:
            nginx.get(*request)
    return nginx.folder


@pytest.mark.parametrize(
    ("name", "log_format"), [("recipe", "auto"), ("recipe", RECIPE), ("unescaped", "auto")]
)
def test_the_json_recipe(logs, name, log_format):
    batch = history([logs / f"{name}.log"], format=log_format, trusted_proxies=["127.0.0.1"])
    assert (views(batch), views(batch, "site")) == (PAGES, ["example.org"] * 3)
    assert views(batch, "visitor")[0].startswith(f"{CLIENT} {BROWSER}")
    assert batch.lines.skipped == {"asset": 1, "status": 1, "prefetch": 1}


@pytest.mark.parametrize(("name", "log_format"), [("combined", "auto"), ("pasted", PASTED)])
def test_text_logs(logs, name, log_format):
    batch = history([logs / f"{name}.log"], format=log_format)
    assert (views(batch), batch.lines.skipped) == ([*PAGES, "/next"], {"asset": 1, "status": 1})


def test_the_examples_load_and_every_setting_is_listed(tmp_path):
    for example in re.findall(r"```toml\n(.*?)```", DOC, re.DOTALL):
        (path := tmp_path / "pagecast.toml").write_text(example)
        Reader(load(path))
    table = DOC.partition("| `[input]` |")[2]
    assert [name for name in InputSettings.model_fields if f"`{name}`" not in table] == []
