"""A wrapper makes no difference to what a line means, whatever the format inside."""

import json
import os
import random
import time
from contextlib import closing
from itertools import pairwise

import pytest

from pagecast.errors import PagecastError
from pagecast.ingest.files.follow import Follower, Positions
from pagecast.ingest.files.sources import LogSource
from pagecast.ingest.reader import Reader
from tests.ingest.lines import CLIENT, NOON, history, joined, line, read, rows, settings, views
from tests.ingest.samples import LINES

TIME = "2026-03-11T08:00:00.123456789Z"  # not the time of the line inside


def prefix(text):
    return lambda inner: text + inner


def envelope(key, end="", **fields):
    return lambda inner: json.dumps(fields | {key: inner + end})


# Each with the source that it names.
WRAPPERS = {
    "cri": (prefix(f"{TIME} stdout F "), ""),
    "cri-o": (prefix("2026-03-11T09:00:00.1+01:00 stderr F "), ""),
    "syslog": (prefix("Mar 11 08:00:00 web1 nginx: "), "web1"),
    "syslog, padded day": (prefix("Mar  1 08:00:00 10.0.0.7 haproxy[811]: "), "10.0.0.7"),
    "syslog on the wire": (
        prefix("<190>Mar 11 08:00:00 web1.example.org nginx: "),
        "web1.example.org",
    ),
    "syslog, no host": (prefix("<134>Mar 11 08:00:00 haproxy[811]: "), ""),
    "syslog, priority only": (prefix("<6>"), ""),
    "busybox": (prefix("Mar 11 08:00:00 web1 local7.info nginx: "), "web1"),
    "rsyslog": (prefix("2026-03-11T08:00:00.123456+00:00 web1 docker/3f2a[7]: "), "web1"),
    "rsyslog, no colon": (prefix("Mar 11 08:00:00 web1 nginx "), "web1"),
    "journalctl, iso": (prefix("2026-03-11T08:00:00+0000 web1 caddy[7]: "), "web1"),
    "journalctl, full": (prefix("Wed 2026-03-11 08:00:00 UTC web1 caddy[7]: "), "web1"),
    "journalctl, unix": (prefix("1773216000.123456 web1 caddy[7]: "), "web1"),
    "journalctl, monotonic": (prefix("[   12.345678] web1 caddy[7]: "), "web1"),
    "rfc 5424": (prefix(f"<190>1 {TIME} web1 nginx 7 - - "), "web1"),
    "rfc 5424, data": (
        prefix(rf'99 <14>1 {TIME} web1 - - ID [a b="\] \""][c@1] ' "\ufeff"),
        "web1",
    ),
    "rfc 5424, bare": (prefix("<14>1 - - - - - - "), ""),
    "compose": (prefix("web-1  | "), "web-1"),
    "compose, colour": (prefix("\x1b[36mshop_web_1 |\x1b[0m "), "shop_web_1"),
    "swarm": (prefix("web.1.x7@node2    | "), "web.1.x7@node2"),
    "kubectl": (prefix("[pod/web-5d8f-x2/nginx] "), "web-5d8f-x2"),
    "timestamps": (prefix(f"{TIME} "), ""),
    "journald": (envelope("MESSAGE", _HOSTNAME="web1", __REALTIME_TIMESTAMP="1"), "web1"),
    "journald, bytes": (lambda inner: json.dumps({"MESSAGE": list(inner.encode())}), ""),
    "docker": (envelope("log", "\n", stream="stdout", time=TIME), ""),
    "vector": (envelope("message", host="web1", source_type="file", timestamp=TIME), "web1"),
    "filebeat": (envelope("message", host={"name": "web1"}, **{"@timestamp": TIME}), "web1"),
    "fluent bit": (envelope("log", logtag="F", kubernetes={"pod_name": "web-1"}), "web-1"),
    "google": (envelope("textPayload", timestamp=TIME), ""),
}


def meaning(events):
    return [row[:8] for row in rows(events)]


@pytest.mark.parametrize("name", WRAPPERS)
def test_each_wrapper_works_with_each_format(name, tmp_path):
    wrap, source = WRAPPERS[name]
    expected = meaning(read(*LINES).events)
    assert len(expected) == len(LINES)
    (log := tmp_path / "log").write_text("".join(wrap(text) + "\r\n" for text in LINES))
    assert meaning(history([log]).events) == expected
    assert meaning(joined(read(wrap(text)) for text in LINES).events) == expected
    assert read(wrap(line().strip())).events.source.tolist() == [source]


@pytest.mark.parametrize("seed", range(10))
def test_wrappers_may_be_nested_and_mixed_among_other_lines(seed):
    rng = random.Random(seed)
    bare = rng.choices(
        [*LINES, "starting nginx", '{"level": "info"}', line("/a.png").strip()], k=40
    )
    wrapped = bare
    for _ in range(3):
        wraps = [str, *(wrap for wrap, _ in WRAPPERS.values())]
        wrapped = [rng.choice(wraps)(text) for text in wrapped]
    found, expected = read(*wrapped), read(*bare)
    assert (meaning(found.events), found.lines) == (meaning(expected.events), expected.lines)


def test_the_innermost_host_is_the_source():
    text = WRAPPERS["compose"][0](line().strip())
    assert read(WRAPPERS["vector"][0](text)).events.source.tolist() == ["web-1"]


def test_a_pasted_format_works_inside_a_wrapper_or_describes_it():
    inner = f"{CLIENT} {NOON} /a"
    wrapped = f"{TIME} stdout F {inner}"
    assert views(read(wrapped, format="$remote_addr $msec $request_uri"), "time") == [NOON]
    assert views(read(wrapped, format="$x stdout F $remote_addr $msec $request_uri")) == ["/a"]
    assert views(read(f"{TIME} {CLIENT} /a", format="$time_iso8601 $remote_addr $uri")) == ["/a"]


def cri(stream, text, last):
    return f"{TIME} {stream} {'F' if last else 'P'} {text}"


def fluent_bit(stream, text, last):
    return json.dumps({"time": TIME, "stream": stream, "_p": "F" if last else "P", "log": text})


def journald(stream, text, last):
    more = {} if last else {"CONTAINER_PARTIAL_MESSAGE": "true"}
    return json.dumps({"MESSAGE": text, "CONTAINER_PARTIAL_ID": stream} | more)


def cri_of_two_hosts(stream, text, last):
    return json.dumps({"host": stream, "message": cri("stdout", text, last)})


def split_log(rng, write, count=30):
    """Lines of two streams, cut into pieces anywhere, and interleaved."""
    streams = {"stdout": [], "stderr": []}
    for page in range(count):
        stream, text = rng.choice(list(streams)), line(f"/{page}").strip()
        cuts = [0, *sorted(rng.sample(range(len(text) + 1), rng.randrange(4))), None]
        streams[stream] += [write(stream, text[a:b], b is None) for a, b in pairwise(cuts)]
    turns = [stream for stream, pieces in streams.items() for _ in pieces]
    rng.shuffle(turns)
    return "".join(streams[stream].pop(0) + "\n" for stream in turns).encode()


@pytest.mark.parametrize("write", [cri, fluent_bit, journald, cri_of_two_hosts])
@pytest.mark.parametrize("seed", range(5))
def test_split_lines_are_joined_wherever_the_chunks_end(seed, write):
    rng = random.Random(seed)
    data, source = split_log(rng, write), LogSource("log", Reader(settings()))
    cuts = [0, *sorted(rng.sample(range(len(data)), 2**seed)), None]
    for start, end in pairwise(cuts):
        source.feed(data[start:end], final=end is None)
    batch = source.peek(source.waiting).batch()
    assert sorted(views(batch)) == sorted(f"/{page}" for page in range(30))
    assert set(views(batch, "visitor")) == set(views(read(line()), "visitor"))
    assert batch.lines.skipped == {"partial": data.count(b"\n") - 30}


@pytest.mark.parametrize("seed", range(5))
def test_a_restart_between_the_pieces_of_a_line_loses_nothing(tmp_path, seed):
    rng = random.Random(seed)
    data, positions, batches = split_log(rng, cri), Positions(), []
    for end in [*sorted(rng.sample(range(len(data)), 6)), None]:
        (log := tmp_path / "0.log").write_bytes(data[:end])
        follower = Follower([log], [], [], settings(), positions)
        batches += [follower.poll()[0] for _ in range(3)]
        positions = follower.positions
        follower.close()
    assert sorted(views(joined(batches))) == sorted(f"/{page}" for page in range(30))


def test_a_piece_whose_end_never_comes_holds_up_no_other_line(tmp_path):
    lines = cri("stdout", line(), True), cri("stderr", "Wait\n", False), cri("stdout", line(), True)
    (log := tmp_path / "0.log").write_text("".join(lines))
    os.utime(log, (time.time() - 10, time.time() - 10))
    with closing(Follower([log], [], [], settings())) as follower:
        batch = joined(follower.poll()[0] for _ in range(3))
    assert (views(batch), batch.lines.skipped) == (["/a", "/a"], {"unfinished": 1})


def test_docker_splits_at_16_kib():
    text = line(agent="Mozilla/5.0 " + "x" * 20_000)
    pieces = [
        json.dumps({"log": piece, "stream": "stdout"}) for piece in (text[:16384], text[16384:])
    ]
    batch = read("\n".join(pieces))
    assert (views(batch), batch.lines.skipped) == (["/a"], {"partial": 1})


def test_pieces_in_different_records_are_not_joined():
    text = line().strip()
    pieces = cri("stdout", text[:60], False), cri("stdout", text[60:], True)
    assert views(read("\n".join(pieces))) == ["/a"]
    assert read(*pieces).lines.skipped == {"unfinished": 1, "malformed": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{TIME} stderr F 2026/03/10 12:00:00 [error] 7#7: x", "error log"),
        (f"{TIME} stdout P {CLIENT} - - [10/Mar", "last piece is missing"),
        ("Mar 11 08:00:00 web1 cron[7]: hello", "'hello' is in no known format"),
        (f"{TIME} app[web.1]: {line()}", "give the router's"),
        (f"web-5d8f nginx {line()}", "fields more or fewer"),
    ],
)
def test_the_cause_is_that_of_the_line_inside(tmp_path, text, cause):
    (log := tmp_path / "log").write_text(text)
    with pytest.raises(PagecastError, match=cause):
        history([log])
