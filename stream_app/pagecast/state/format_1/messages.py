"""Format 1's messages: its `Parcel` and `Tally`. Its "lane" is a stream."""

from typing import Any

import numpy as np

from pagecast.state.format_1.raw import Raw, kept
from pagecast.support.codec import array

LATENESS_S = 30  # its default. It stands in until each router's next batch gives the wait in force
_INTS, _IDS = np.zeros(0, np.int64), np.zeros(0, np.uint64)
NO_ORIGINS = {"rows": {"start": _INTS, "page": _IDS, "origin": _IDS, "count": _INTS}, "names": {}}


def batch(old: Raw) -> Raw:
    shares = {
        stream: kept(load, "names announced")
        | {"counts": counts(load["counts"], stream), "late": {}, "views": events(load["views"])}
        for stream, load in old["loads"].items()
    }
    readings = {stream: reading(*one) for stream, one in old["readings"].items()}
    fields = kept(old, "read_at caught_up ended", router="source")
    return fields | {"shares": shares, "readings": readings, "backlog_s": None}


def reading(clock: float, latest: float, earliest: float, pace: float) -> tuple[float, ...]:
    return clock - LATENESS_S, LATENESS_S, latest, earliest, pace


def tally(old: Raw) -> Raw:
    fields = kept(old, "through live silent_until", stream="lane", tracker="part")
    fields |= closed(old, old["lane"]) | {"trailing_s": LATENESS_S}
    return fields | {"windows": _joined(fields["windows"]), "charted_from": 0, "read_from": 0}


def closed(old: Raw, stream: tuple[str, str]) -> Raw:
    """What a tally and a merger both hold."""
    return {
        "counts": counts(old["counts"], stream),
        "windows": [_window(one) for one in old["windows"] if one["names"]],
        "ticks": list(map(_tick, old["pulses"])),
        "announced": old["announced"],
        "amendments": [],
    }


def events(old: Raw | None) -> Raw | None:
    unknown = np.zeros(len(array(old["time"])) if old else 0, np.uint64)
    return old and old | {"source": unknown, "origin": unknown, "cache": unknown.astype(np.int8)}


def counts(old: Raw, stream: tuple[str, str]) -> Raw:
    named = {stream[1]: old["events"], "updates": old["updates"]}
    by_name = {name: totals for name, totals in named.items() if totals}
    return {"by_name": by_name, "origins": NO_ORIGINS}


def _window(old: Raw) -> Raw:
    """Its tables had no column for the start, and its sampled entries no time."""

    def dated(table: Raw, names: str) -> Raw:
        columns = {name: array(table[name]) for name in names.split()}
        return columns | {"start": np.full(len(columns[names.split()[0]]), old["start"])}

    views = dated(old["tally"], "pages views")
    for name in "clicks", "waits", "presence":
        views[name] = dated(old["tally"][name], "page key count")
    reached = views["pages"].searchsorted(views["clicks"]["key"].view(np.uint64))
    clicked = np.bincount(reached, views["clicks"]["count"], len(views["pages"]))
    views["entries"] = views["views"] - clicked.astype(np.int64)
    trails = {name: array(column) for name, column in old["trails"].items()}
    trails["time"] = np.maximum(trails["time"], old["start"])
    visitors = dated(old["witnesses"], "page visitor")
    return {"names": old["names"], "views": views, "trails": trails, "visitors": visitors}


def _joined(parts: list[Any]) -> Any:
    """Windows in a row, or the same part of each, as one."""
    if not parts:
        return None
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    names = {page: name for part in parts for page, name in part.get("names", {}).items()}
    return {k: names if k == "names" else _joined([one[k] for one in parts]) for k in parts[0]}


def _tick(old: Raw) -> Raw:
    """Its rows were by page, and then by the page before."""
    page, views, first, last = map(array, kept(old["moves"], "page views first last").values())
    page, starts = np.unique(page, return_index=True)
    by_page = {
        "page": page,
        "views": np.add.reduceat(views, starts),
        "first": np.minimum.reduceat(first, starts),
        "last": np.maximum.reduceat(last, starts),
    }
    return {"start": old["start"], "views": by_page, "cache": None}
