"""Following files through rotation and restarts."""

import gzip
import os
import random
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from pagecast.errors import PagecastError
from pagecast.ingest.files.follow import Follower, Positions
from pagecast.ingest.files.rotation import MAX_BACKLOGS
from pagecast.settings import Settings
from pagecast.support import codec
from tests.ingest.lines import CLIENT, ISO, NOON, joined, line, settings, views


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def compress(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def open_files():
    return len(list(Path("/dev/fd").iterdir()))


class Reading:
    """A follower that can be restarted from its stored positions, and all that it has given."""

    def __init__(self, logs=(), uploads=(), traffic=()):
        self.follower, self.batches = Follower(logs, uploads, traffic, settings()), []

    def restart(self, logs=(), uploads=(), traffic=(), **table):
        stored = codec.encode(self.follower.positions)
        self.follower.close()
        positions = codec.decode(stored, Positions)
        self.follower = Follower(logs, uploads, traffic, settings(**table), positions)

    def poll(self):
        batch, caught_up = self.follower.poll()
        self.batches.append(batch)
        return caught_up

    def catch_up(self):
        assert any(self.poll() for _ in range(500))
        return joined(self.batches)


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "access.log").touch()
    return path


@pytest.mark.parametrize("pages", [[f"/{n}" for n in range(7)], ["/same"] * 7])
def test_rotation(log, pages):
    lines, reading = [line(page) for page in pages], Reading([log])
    append(log, "".join(lines[:3]))
    reading.catch_up()
    old = log.rename(log.with_name("access.log.1"))
    append(old, lines[3])
    append(log, "".join(lines[4:6]))
    reading.catch_up()
    old.rename(log.with_name("access.log.2"))
    shutil.copy(log, old)
    log.write_text(lines[6][:40])
    assert len(views(reading.catch_up())) == 6
    append(log, lines[6][40:])
    batch = reading.catch_up()
    assert (views(batch), batch.lines.skipped, reading.follower.lag) == (pages, {}, 0)


@pytest.mark.parametrize("name", ["access.log.1", "access.log.1.gz"])
def test_a_rotated_name_is_not_read_twice(log, name):
    log.write_text(line() * 100)
    (reading := Reading([log])).catch_up()
    rotated = log.rename(log.with_name("access.log.1"))
    if name.endswith("gz"):
        compress(rotated)
    for _ in range(2):
        reading.restart([log.with_name(name)])
        assert len(views(reading.catch_up())) == 100


def test_old_rotations_are_read_only_if_named(log):
    log.with_name("access.log.1").write_text(line("/old"))
    log.write_text(line("/new", 9))
    assert views(Reading([log]).catch_up()) == ["/new"]
    assert views(Reading([log, log.with_name("access.log.1")]).catch_up()) == ["/old", "/new"]


def test_two_servers_logs_may_start_alike(log):
    other = log.with_name("other.log")
    for path in (log, other):
        path.write_text(line("/healthz"))
    (reading := Reading([log, other])).catch_up()
    append(log, line("/a", 1))
    append(other, line("/b", 2))
    assert views(reading.catch_up()) == ["/a", "/b"]


@pytest.mark.parametrize("seed", range(25))
def test_any_mix_of_writes_rotations_and_restarts_reads_each_line_once(log, seed):
    rng, reading, written, rotated = random.Random(seed), Reading([log]), 0, []
    for step in range(40):
        action = rng.choice(["write"] * 3 + ["poll"] * 2 + ["restart", "rename", "copy", "gzip"])
        if action == "write":
            count = rng.choice([1, 2, 50, 2500])
            append(log, "".join(line(f"/{n}", n) for n in range(written, written + count)))
            written += count
        elif action == "poll":
            reading.poll()
        elif action == "restart":
            reading.restart([log])
        elif action == "gzip":
            if rotated:
                compress(rotated.pop())
        else:
            rotated.append(log.with_name(f"access.log-{step}"))
            (os.rename if action == "rename" else shutil.copy)(log, rotated[-1])
            log.write_text("")
    batch = reading.catch_up()
    assert batch.lines.skipped == {}
    assert views(batch) == [f"/{n}" for n in range(written)]


def test_a_restart_in_the_middle_of_a_merge(log):
    other = log.with_name("other.log")
    for first, path in enumerate((log, other)):
        path.write_text("".join(line(f"/{n}", n) for n in range(first, 50_000, 2)))
    reading = Reading([log, other])
    for _ in range(3):
        reading.poll()
    assert reading.follower.lag > 0
    reading.restart([other, log])
    assert views(reading.catch_up()) == [f"/{n}" for n in range(50_000)]


def test_w3c_fields_survive_a_restart_and_positions_hold_no_address(log):
    log.write_text(f"#Fields: c-ip cs-uri-stem date time\n{CLIENT} /a 2026-03-10 12:00:00\n")
    (reading := Reading([log])).catch_up()
    append(log, f"{CLIENT} /b 2026-03-10 12:00:01\n")
    reading.restart([log])
    assert views(reading.catch_up()) == ["/a", "/b"]
    assert CLIENT.encode() not in codec.encode(reading.follower.positions)


def test_a_whole_last_line_is_read_once_the_file_rests(log):
    log.write_text(line("/a") + line("/b").rstrip())
    assert views((reading := Reading([log])).catch_up()) == ["/a"]
    os.utime(log, (0, 0))
    assert views(reading.catch_up()) == ["/a", "/b"]


def test_a_table_may_grow_or_be_saved_anew(tmp_path):
    (path := tmp_path / "uploads.csv").write_text(f"time,count\n{ISO},1\n{ISO},1\n{NOON + 5},2")
    reading = Reading(uploads=[path])
    assert reading.catch_up().events.amount.tolist() == [1, 1]
    append(path, "0\n")
    assert reading.catch_up().events.amount.tolist() == [1, 1, 20]
    path.write_text(f"time,count\n{NOON + 9},3\n{NOON + 5},20\n{ISO},1\n{ISO},1\n")
    reading.restart(uploads=[path])
    batch = reading.catch_up()
    assert (batch.events.amount.tolist(), batch.lines.read) == ([1, 1, 20, 3], 5)


def test_an_edited_count_adds_only_its_increase(tmp_path):
    (path := tmp_path / "uploads.csv").write_text("time,count\n")
    reading = Reading(uploads=[path])
    for count, total in ((5, 5), (19, 19), (7, 19), (20, 20)):
        path.write_text(f"time,count\n{ISO},{count}\n")
        reading.restart(uploads=[path])
        assert reading.catch_up().events.amount.sum() == total


def test_spread_traffic_is_counted_once_through_restarts_and_new_rows(tmp_path):
    (path := tmp_path / "traffic.csv").write_text(f"time,count\n{NOON},2880\n")
    (reading := Reading(traffic=[path])).catch_up()
    append(path, f"{NOON + 86_400},1440\n")
    for _ in range(4):
        reading.restart(traffic=[path])
        reading.poll()
    batch = reading.catch_up()
    assert (batch.events.amount.tolist(), batch.lines.accepted) == ([2880] + [1] * 1440, 2)


def test_uploads_stay_with_the_logs_site_after_a_restart(log):
    log.write_text("www.example.org " + line())
    (path := log.with_name("uploads.csv")).write_text(f"time\n{NOON - 86_400}\n")
    (reading := Reading([log], [path])).catch_up()
    log.write_text("")
    append(path, f"{NOON + 9}\n")
    reading.restart([log], [path])
    assert reading.catch_up().events.site.tolist() == ["www.example.org"] * 3


def test_a_long_table_is_resumed_where_it_stood(tmp_path):
    (path := tmp_path / "uploads.csv").write_text(
        "time\n" + "".join(f"{NOON + n // 7}\n" for n in range(40_000))
    )
    (reading := Reading(uploads=[path])).poll()
    reading.restart(uploads=[path])
    assert len(reading.catch_up().events) == 40_000


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reading = Reading([pipe])
    assert not reading.catch_up().lines.read
    pipe.write_text(line("/a") + line("/b"))
    while not reading.follower.ended:
        reading.poll()
    assert views(joined(reading.batches)) == ["/a", "/b"]


def test_a_missing_or_unreadable_log_is_an_error_at_the_first_start(log):
    with pytest.raises(PagecastError, match="No such file"):
        Reading([log.with_name("typo.log")])
    with pytest.raises(PagecastError, match="no file matches"):
        Reading([log.with_name("typo*")])
    log.write_text("hello\n" * 100_000)
    with pytest.raises(PagecastError, match="no known format"):
        Reading([log])  # before any line is handed on


def test_lines_in_an_unknown_format_wait_for_the_right_settings(log, caplog):
    reading = Reading([log])
    append(log, f"{NOON} /a {CLIENT}\n" * 3)
    assert not views(reading.catch_up())
    assert "no known format" in caplog.text
    with pytest.raises(PagecastError, match="no known format"):
        reading.restart([log])
    reading.restart([log], format="$msec $request_uri $remote_addr")
    assert views(reading.catch_up()) == ["/a"] * 3


def test_a_log_that_has_worked_may_start_anew_with_a_bad_line(log):
    log.write_text(line("/a"))
    (reading := Reading([log])).catch_up()
    log.write_text("hello\n")
    reading.restart([log])
    append(log, line("/b", 1))
    assert views(reading.catch_up()) == ["/a", "/b"]


@pytest.mark.parametrize("pattern", ["", "access-*"])
def test_a_folder_or_a_glob_is_followed_into_tomorrows_file(tmp_path, pattern):
    days = [tmp_path / f"access-2026-03-{day}.log" for day in (10, 11, 12)]
    days[0].write_text(line("/a"))
    os.utime(days[0], (0, 0))
    (reading := Reading([tmp_path / pattern])).catch_up()
    append(days[0], line("/b", 1))
    days[1].write_text(line("/c", 86_400))
    assert views(reading.catch_up()) == ["/a", "/b", "/c"]
    append(days[1], line("/d", 86_401))
    compress(days[1])
    days[2].write_text(line("/e", 2 * 86_400))
    reading.restart([tmp_path / pattern])
    assert views(reading.catch_up()) == ["/a", "/b", "/c", "/d", "/e"]


@pytest.mark.parametrize("gzipped", [False, True])
def test_many_small_drops_that_start_alike_are_all_read_with_few_open(tmp_path, gzipped):
    drops, handles = MAX_BACKLOGS + 50, open_files()
    for n in range(drops):
        row = f"{CLIENT} /{'x' * 64}/{n} 2026-03-10 12:{n // 60:02}:{n % 60:02}\n"
        text = ("#Version: 1.0\n#Fields: c-ip cs-uri-stem date time\n" + row).encode()
        (path := tmp_path / f"cdn.{n}.log").write_bytes(gzip.compress(text) if gzipped else text)
        os.utime(path, (n, n))
    reading = Reading([tmp_path])
    assert open_files() <= handles + MAX_BACKLOGS
    assert views(reading.catch_up(), "time") == [NOON + n for n in range(drops)]
    reading.poll()
    assert open_files() <= handles
    reading.restart([tmp_path])
    assert len(views(reading.catch_up())) == drops


def test_a_table_whose_last_block_is_short_is_read_to_its_end(tmp_path):
    rows = (f"{1_767_600_000 + 60 * minute},5\n" for minute in range(37_000))
    (table := tmp_path / "counts.csv").write_text("time,count\n" + "".join(rows))
    with closing(Follower([], [], [table], Settings())) as follower:
        polls = [follower.poll() for _ in range(60)]
    assert (sum(batch.lines.accepted for batch, _ in polls), polls[-1][1]) == (37_000, True)
