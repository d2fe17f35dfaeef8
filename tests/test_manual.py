"""The manual's commands run, its output is real, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.settings import Settings
from pagecast.settings.section import Section
from tests.embedded.process import fetch, pagecast, started, wait_for
from tests.services.server import free_ports

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [shlex.split(line.partition("|")[0], comments=True) for line in lines]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    site, folder = NewsSite(sessions_per_minute=5), tmp_path_factory.mktemp("manual")
    for name, hours in ("access.log.1", 4), ("access.log", 5):
        (folder / name).write_text("".join(combined_log(site.until(site.start + hours * 3600))))
    return folder


@pytest.mark.parametrize(
    "words",
    [
        w
        for page in ("README.md", "docs/your-logs.md")
        for w in commands(page)
        if "pagecast" in w[0]
    ],
    ids=" ".join,
)
def test_a_command(words, folder):
    arguments = [word.removeprefix("/var/log/nginx/") for word in words[1:]]
    if {"run", "--serve"}.isdisjoint(arguments):
        done = pagecast(*arguments, cwd=folder)
        assert done.returncode == 0, done.stderr
        assert "views" in done.stdout.lower()
    else:
        (port,) = free_ports(1)
        with started(*arguments, "--port", port, cwd=folder):
            wait_for(lambda: "/world/" in (fetch(port, "/v1/visits") or ""))
            assert "pagecast" in fetch(port, "/")


def test_make_demo_prints_what_the_readme_shows():
    assert commands("README.md")[0] == ["make", "demo"]
    done = subprocess.run(["make", "demo"], cwd=ROOT, capture_output=True, text=True, check=True)
    (shown,) = blocks("README.md", "text")
    assert [line for line in shown.splitlines() if line not in done.stdout] == []


def test_the_python_example(folder):
    (code,) = blocks("docs/python.md", "python")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    assert "Candidate(page=" in printed


def test_every_setting_is_described():
    def keys(table):
        for key, value in table:
            yield from keys(value) if isinstance(value, Section) else [key]

    manual = "".join(page.read_text() for page in PAGES)
    assert [key for key in keys(Settings()) if not re.search(f"[`.]{key}`", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
