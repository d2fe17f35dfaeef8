"""How far each batch in a tracker's journal closed its streams.

Format 1 did not write that down, so it is worked out by the watermark rules of release 0.1.0.
Today's would close other windows than those that were sent on: some would be lost, or sent twice.
"""

from bisect import bisect_right
from math import inf

from pagecast.state.format_1.raw import Raw

LIVE_WITHIN_S = {"requests": 900, "uploads": 7 * 86_400}
GRACE_S = {"requests": 60, "uploads": 3600}
MISSED_EVENTS = 10
LONGEST_DELAY_S = 2 * 86_400


def close(tracker: Raw, batch: Raw, lateness_s: float, idle_s: float) -> Raw:
    """Move a raw tracker's time on by a raw batch. Returns the streams that it closed further."""
    read_at, closed = batch["read_at"], {}
    for stream, reading in batch["readings"].items():
        _hear(tracker["frontiers"].setdefault(stream, _new(stream[1])), batch, *reading)
    if batch["caught_up"] and read_at is not None:
        tracker["caught_up_at"][batch["source"]] = read_at
    caught_up_at = [tracker["caught_up_at"].get(n, -inf) for n in range(tracker["sources"])]
    for stream, frontier in tracker["frontiers"].items():
        slowest = min(_promise(frontier, n, at - idle_s) for n, at in enumerate(caught_up_at))
        mark = max(
            slowest - lateness_s, _in_silence(frontier, min(caught_up_at), lateness_s, idle_s)
        )
        lane = tracker["lanes"].setdefault(stream, {"through": 0})
        if mark >= lane["through"] + 15:
            lane["through"] = closed[stream] = int(mark // 15 * 15)
    return closed


def _new(kind: str) -> Raw:
    never = dict.fromkeys(["latest", "heard_at", "silenced_to", "delay_until"], -inf)
    return never | {"stream": kind, "clocks": {}, "paces": {}, "rises": [], "live": 0, "delay_s": 0}


def _hear(old: Raw, batch: Raw, clock: float, latest: float, earliest: float, pace: float) -> None:
    read_at, rises = batch["read_at"], old["rises"]
    old["clocks"][batch["source"]], old["latest"] = clock, max(old["latest"], latest)
    if read_at is None:
        return
    old["heard_at"], old["paces"][batch["source"]] = max(old["heard_at"], read_at), pace
    old["live"] |= abs(read_at - old["latest"]) <= LIVE_WITHIN_S[old["stream"]]
    known_s = old["delay_s"] = old["delay_s"] if read_at < old["delay_until"] else 0
    delay_s = min(read_at - earliest, LONGEST_DELAY_S)
    if earliest < old["silenced_to"] - GRACE_S[old["stream"]] or 0 < known_s / 2 < delay_s:
        old["delay_s"] = max(known_s, delay_s)
        old["delay_until"] = read_at + 3 * old["delay_s"]
    if not rises or clock > rises[-1][1]:
        if len(rises) > 1 and old["heard_at"] - rises[-2][0] < 1:
            rises.pop()
        rises.append([old["heard_at"], clock])


def _promise(old: Raw, source: int, idle_by: float) -> float:
    risen = bisect_right(old["rises"], [idle_by, inf])
    return float(
        max(old["clocks"].get(source, -inf), old["rises"][risen - 1][1] if risen else -inf)
    )


def _in_silence(old: Raw, now: float, lateness_s: float, idle_s: float) -> float:
    latest: float = old["latest"]
    quiet_s, end = now - old["heard_at"], (latest // 60 + 1) * 60
    if latest == -inf or not idle_s <= quiet_s < inf:
        return -inf
    if not old["live"]:
        return end if quiet_s >= lateness_s else latest - lateness_s
    delay_s = old["delay_s"] if now < old["delay_until"] else 0
    mark: float = (min(now, latest + quiet_s) if quiet_s < 60 else now) - lateness_s - delay_s
    if old["stream"] == "requests" and (pace := sum(old["paces"].values())):
        mark = min(mark, max(end, latest + MISSED_EVENTS / pace))
    old["silenced_to"] = max(old["silenced_to"], mark)
    return mark
