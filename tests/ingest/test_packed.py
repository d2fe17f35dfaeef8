"""Logs and rotations that are compressed with gzip, xz, zstd or bzip2."""

import bz2
import gzip
import lzma
import random

import pytest

from pagecast.ingest.files.chunks import zstd
from pagecast.ingest.files.follow import Follower, Positions
from tests.ingest.lines import ISO, history, joined, line, settings, views

PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "zst": zstd.compress, "bz2": bz2.compress}
pytestmark = pytest.mark.parametrize("suffix", PACKERS)


def text(pages):
    return "".join(line(f"/{page}", page) for page in pages).encode()


def test_a_log_of_several_streams_and_a_table_are_read(tmp_path, suffix):
    pack = PACKERS[suffix]
    (log := tmp_path / "log").write_bytes(pack(text(range(100))) + pack(text([100])))
    (table := tmp_path / "table").write_bytes(pack(f"time,count\n{ISO},7\n".encode()))
    assert views(history([log])) == [f"/{page}" for page in range(101)]
    assert history(uploads=[table]).events.amount.tolist() == [7]


def test_a_damaged_file_gives_its_start_and_a_warning(tmp_path, caplog, suffix):
    pack = PACKERS[suffix]
    second = pack(text(random.Random(1).sample(range(100, 9000), 500)))
    (log := tmp_path / "log").write_bytes(pack(text(range(100))) + second[:-200])
    (broken := tmp_path / "broken").write_bytes(second[:100] + second[150:])
    assert views(history([log]))[:100] == [f"/{page}" for page in range(100)]
    assert "log: the compressed data is cut off or damaged" in caplog.text
    history([log, broken])
    assert "broken: the compressed data is cut off or damaged" in caplog.text


@pytest.mark.parametrize("given", ["access.log", "access.log*", "."])
def test_what_was_rotated_and_packed_during_a_stop_is_read_once(tmp_path, suffix, given):
    positions = Positions()

    def run():
        nonlocal positions
        follower = Follower([tmp_path / given], [], [], settings(), positions)
        batches = [follower.poll()[0] for _ in range(5)]
        positions = follower.positions
        follower.close()
        return views(joined(batches))

    (log := tmp_path / "access.log").write_bytes(text(range(50)))
    assert len(run()) == 50
    (tmp_path / f"access.log.1.{suffix}").write_bytes(PACKERS[suffix](text(range(52))))
    log.write_bytes(text([60]))
    assert run() == ["/50", "/51", "/60"]
    assert run() == []
