"""A series' history. Format 1 kept it by the step, and only the charts' part by the minute."""

import numpy as np

from pagecast.state.format_1.raw import Raw, kept
from pagecast.support.codec import array
from pagecast_models.core.arrays import Ints

GAP = -1
MINUTES_KEPT = 30 * 1440


def series(old: Raw, charts: Raw) -> Raw:
    updates = {old["time"] // 3600 * 3600: old["updates"]} if old["updates"] else {}
    fields = kept(old, "dormant_at latest revised_at", name="kind")
    return fields | {"history": _history(old, charts), "updates": updates}


def _history(old: Raw, charts: Raw) -> Raw:
    if old["model"] is None:
        none = np.zeros(0, np.int64)
        return {"end": 0, "hours": none, "minutes": none, "open": []}
    end, minutes = old["time"], _minutes(old, charts["counts"])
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
    minutes[~array(steps["seen"])] = GAP

    unseen = GAP if old["missed"] else 0
    under_way = [old["minutes"].get(t, unseen) for t in range(steps["end"], old["time"], 60)]
    return np.concatenate([minutes.ravel(), np.array(under_way, np.int64)])
