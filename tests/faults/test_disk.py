"""A file that has no room is named. A limit on the size of files stands in for a full disk."""

import resource

import pytest

from pagecast.demo.simulate import NewsSite, combined_log
from tests.embedded.process import pagecast

pytestmark = pytest.mark.faults


def little_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))


@pytest.mark.parametrize(
    ("command", "limit", "named"),
    [
        ("replay access.log --out records.jsonl", little_room, "records.jsonl"),
        ("state build access.log --out built.state", little_room, "built.state"),
        ("run access.log --port 0 --state kept", little_room, "kept/state.sqlite"),
        ("run access.log --port 0 --out /dev/full", None, "/dev/full: No space left"),
    ],
)
def test_the_file_is_named(tmp_path, command, limit, named):
    site = NewsSite(sessions_per_minute=15)
    (tmp_path / "access.log").write_text("".join(combined_log(site.until(site.start + 7200))))
    done = pagecast(*command.split(), cwd=tmp_path, preexec_fn=limit, timeout=120)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert named in done.stderr.splitlines()[-1]
    assert not list(tmp_path.glob(".*.partial"))
