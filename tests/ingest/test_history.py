"""Finite files: merging, damage, limits and errors."""

import gzip
import random
import tracemalloc

import numpy as np
import pytest

from pagecast.errors import PagecastError
from pagecast.events import Lines
from pagecast.ingest.files.history import read_history
from tests.ingest.lines import NOON, history, line, settings, views


def write(path, lines):
    data = "".join(lines).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def test_files_in_any_order_are_merged_by_time(tmp_path):
    rng, shares = random.Random(1), [[], [], []]
    for second in range(30_000):
        shares[rng.choice([0, 0, 0, 1]) if second > 9000 else 2].append(line(f"/{second}", second))
    paths = [write(tmp_path / n, s) for n, s in zip(("a", "b.gz", "c"), shares, strict=True)]
    assert views(history(paths)) == [f"/{second}" for second in range(30_000)]


def test_a_second_split_by_rotation_keeps_its_order(tmp_path):
    old = write(tmp_path / "log.1", [line("/0", -1), *(line(f"/{n}") for n in range(1, 20_000))])
    new = write(tmp_path / "log", [line(f"/{n}") for n in range(20_000, 20_005)])
    assert views(history([new, old])) == [f"/{n}" for n in range(20_005)]


@pytest.mark.parametrize("wrong_s", [10**8, -(10**8)])
@pytest.mark.parametrize("where", [0, 1, 26, 27, 28, 500])
def test_one_wrong_clock_does_not_derail_the_merge(tmp_path, wrong_s, where):
    even, odd = ([line(f"/{n}", 60 * n) for n in range(first, 2000, 2)] for first in (0, 1))
    even.insert(where, line("/wrong", wrong_s))
    pages = views(history([write(tmp_path / "a", even), write(tmp_path / "b", odd)]))
    assert [page for page in pages if page != "/wrong"] == [f"/{n}" for n in range(2000)]


@pytest.mark.parametrize("wrong_s", [10**8, -(10**8)])
@pytest.mark.parametrize("where", [0, 100])
def test_a_quiet_sites_batches_span_a_day_whatever_one_clock_says(tmp_path, wrong_s, where):
    lines = [line(at=600 * n) for n in range(1000)]
    lines.insert(where, line("/wrong", wrong_s))
    batches = list(read_history([write(tmp_path / "a", lines)], [], [], settings()))
    times = [batch.events.time[batch.events.page == "/a"] for batch in batches]
    assert 24 * 3600 <= max(np.ptp(time) for time in times if len(time)) <= 27 * 3600 + 600
    assert sum(map(len, times)) == 1000
    assert len(batches) < 60


def test_batches_of_uploads_span_days(tmp_path):
    path = write(tmp_path / "a", ["time\n", *(f"{NOON + 3600 * n}\n" for n in range(1000))])
    batches = read_history([], [path], [], settings())
    assert max(np.ptp(batch.events.time) for batch in batches) == 3 * 86_400


def test_a_copy_is_read_once_but_equal_lines_stay(tmp_path):
    lines = [line()] * 100
    paths = [write(tmp_path / name, lines) for name in ("log", "log.gz")]
    assert len(views(history(paths))) == 100
    others = [write(tmp_path / page, [*lines, line(f"/{page}")]) for page in "ab"]
    assert len(views(history(others))) == 202


@pytest.mark.parametrize("copied", [500, 4096, 50_001])
@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_that_was_caught_halfway_is_left_out(tmp_path, copied, order):
    text = "".join(line(f"/{n}", n) for n in range(1000))
    paths = [write(tmp_path / "log", text), write(tmp_path / "log.1", text[:copied])]
    assert history(paths[::order]).lines == Lines(1000)


@pytest.mark.parametrize("pattern", ["", "access-*"])
def test_a_folder_or_a_glob_names_its_logs(tmp_path, pattern):
    with pytest.raises(PagecastError, match="no file matches"):
        history([tmp_path / pattern])
    write(tmp_path / "error.log", "2026/03/10 12:00:00 [error] 7#7: x\n")
    for day in (1, 2):
        write(tmp_path / f"access-{day}.log", line(f"/{day}", day))
    assert views(history([tmp_path / pattern])) == ["/1", "/2"]


@pytest.mark.parametrize("kind", ["uploads", "traffic"])
def test_an_empty_table_is_only_a_warning(tmp_path, caplog, kind):
    assert history(**{kind: [write(tmp_path / "a.csv", [])]}).lines == Lines()
    assert "it is empty" in caplog.text


def test_progress_ends_at_the_total(tmp_path):
    path, reports = write(tmp_path / "a.gz", [line(at=n) for n in range(40_000)]), []
    list(read_history([path], [], [], settings(), lambda *report: reports.append(report)))
    assert reports == sorted(reports)
    assert reports[0][0] < reports[-1][0] == reports[-1][1] == path.stat().st_size


def test_a_gzip_that_breaks_off_gives_what_it_holds(tmp_path, caplog):
    path = write(tmp_path / "a.gz", [line(f"/{n}", n) for n in range(5000)])
    path.write_bytes(path.read_bytes()[:-2000])
    assert 4000 < len(views(history([path]))) < 5000
    assert "cut off" in caplog.text


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n\n"])
def test_other_line_endings(tmp_path, ending):
    lines = [line(page).replace("\n", ending) for page in ("/a", "/b")]
    assert views(history([write(tmp_path / "a", ["\ufeff", *lines])])) == ["/a", "/b"]


def test_an_empty_file_beside_others_is_no_error(tmp_path):
    paths = [write(tmp_path / "a", []), write(tmp_path / "b", [line().rstrip()])]
    assert views(history(paths), "time") == [NOON]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "it is empty"),
        (b"hello\nworld\n", "'hello' is in no known format"),
        (line().encode("utf-16"), "UTF-16"),
        (b"time,count\n2026-03-10,4\n", "--uploads"),
        (b'{"a": 1}\n', r"\[input.fields\]"),
        (b'[\n  {"a": 1}\n]', "one object a line"),
        (b"2026/03/10 12:00:00 [error] 7#7: x\n", "error log"),
    ],
)
def test_a_file_that_gives_nothing_is_an_error_with_its_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "log").write_bytes(data)
    with pytest.raises(PagecastError, match=cause):
        history([tmp_path / "log"])


def test_lines_past_the_limits_are_skipped_in_little_memory(tmp_path):
    with gzip.open(path := tmp_path / "a.gz", "wb", compresslevel=1) as file:
        file.write(line("/a").encode())
        for _ in range(100):
            file.write(b"x" * 2**20)
        file.write(b"\n" + b'{"a":' * 40_000 + b"\n" + line("/b").encode())
    tracemalloc.start()
    batch = history([path])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (views(batch), batch.lines.skipped) == (["/a", "/b"], {"too_long": 1, "malformed": 1})
    assert peak < 30 * 2**20
