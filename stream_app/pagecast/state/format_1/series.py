"""A series' history. Format 1 kept it by the step, and only the charts' part by the minute."""

import numpy as np

from pagecast.state.format_1.raw import Raw, kept
from pagecast.support.codec import array
from pagecast_models.core.arrays import Ints

GAP = -1
DORMANT_AFTER_S = 2 * 86_400
MINUTES_KEPT = 30 * 1440


def series(old: Raw, charts: Raw, time: int) -> Raw:
    """`time` is the stream's. If no record needed the series, only the charts have counted it."""
    if old["model"] is None and charts["counts"]:
        old = old | {"time": time // 60 * 60, "dormant_at": charts["heard_until"] + DORMANT_AFTER_S}
    updates = {old["time"] // 3600 * 3600: old["updates"]} if old["updates"] else {}
    minutes = _minutes(old, charts["counts"]) if old["model"] else _charted(charts, old["time"])
    fields = kept(old, "dormant_at latest revised_at", name="kind")
    return fields | {"history": _history(minutes, old["time"]), "updates": updates}


def _history(minutes: Ints, end: int) -> Raw:
    open_minutes = end % 3600 // 60
    minutes = np.concatenate([np.full((open_minutes - len(minutes)) % 60, GAP), minutes])
    whole = minutes[: len(minutes) - open_minutes]
    by_hour = whole.reshape(-1, 60)
    return {
        "end": end,
        "hours": np.where(by_hour.min(1) == GAP, GAP, by_hour.sum(1)),
        "minutes": whole[-MINUTES_KEPT:],
        "open": minutes[len(whole) :].tolist(),
    }


def _minutes(old: Raw, charted: dict[int, int]) -> Ints:
    """All minutes up to the series' time. Where only a step's total is known, it is spread."""
    steps = old["model"]["history"]
    totals = np.rint(array(steps["clean"]) + array(steps["excess"])).astype(np.int64)
    per_step = steps["step_s"] // 60
    spread = np.diff(totals[:, None] * np.arange(per_step + 1) // per_step)
    starts = range(steps["end"] - len(totals) * steps["step_s"], steps["end"], 60)
    exact = np.array([charted.get(start, 0) for start in starts], np.int64).reshape(spread.shape)
    minutes = np.where((exact.sum(1) == totals)[:, None], exact, spread)
    minutes = np.where(array(steps["seen"])[:, None], minutes, np.where(exact, exact, GAP))

    unseen = GAP if old["missed"] else 0
    under_way = [old["minutes"].get(t, unseen) for t in range(steps["end"], old["time"], 60)]
    return np.concatenate([minutes.ravel(), np.array(under_way, np.int64)])


def _charted(charts: Raw, end: int) -> Ints:
    starts = np.arange(min(charts["counts"], default=end), end, 60)
    minutes = np.array([charts["counts"].get(start, 0) for start in starts.tolist()], np.int64)
    for back, gone in charts["outages"].items():
        minutes[(gone <= starts) & (starts < back)] = GAP
    return minutes
