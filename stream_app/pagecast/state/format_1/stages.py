"""Format 1's router and tracker. Its "gate" is a clock, and its "frontier" a watermark."""

from math import inf

import numpy as np

from pagecast.state.format_1.messages import LATENESS_S, counts, events, reading
from pagecast.state.format_1.raw import Raw, each, kept


def router(old: Raw) -> Raw:
    no_ids = {"ids": np.zeros(0, np.uint64), "seen_at": np.zeros(0)}
    return kept(old, "key lines sites counted_through", partition="source", trackers="parts") | {
        "sources": {"known": {}, "positions": {"reached": {}}, "ids": no_ids},
        "clocks": {s: _clock(gate, old["busy_at"].get(s, 0)) for s, gate in old["gates"].items()},
        "held_names": old["held_names"] | {0: ""},  # the name of the held events' source
    }


def _clock(gate: Raw, heard_at: float) -> Raw:
    return {
        "jumps": kept(gate, "longest_gap_s latest") | {"earliest": -inf},
        "disorder": {"wait_s": 0, "minute": 0, "views": 0, "behind": {}, "recent": {}},
        "clock": max(gate["clock"], 0),
        "watermark": 0,  # the next event sets it by the clock
        "previous": max(gate["previous"], 0),
        "busy_seconds": gate["moments"],
        "held": events(gate["held"]),
        "heard_at": heard_at,
    }


def tracker(old: Raw) -> Raw:
    return kept(old, "caught_up_at", number="part", routers="sources", silent_until="told") | {
        "watermarks": each(_watermark, old["frontiers"]),
        "streams": {stream: _stream(one, stream) for stream, one in old["lanes"].items()},
    }


def _watermark(old: Raw) -> Raw:
    same = "latest heard_at live silenced_to delay_s delay_until"
    return kept(old, same, kind="stream", last_delay_s="delay_s") | {
        "readings": {
            router: reading(clock, old["latest"], inf, old["paces"].get(router, 0))
            for router, clock in old["clocks"].items()
        },
        "rises": [(read_at, clock - LATENESS_S) for read_at, clock in old["rises"]],
        "wait_s": LATENESS_S,
    }


def _stream(old: Raw, stream: tuple[str, str]) -> Raw:
    same = "through names announced prefetches views events updates"
    return kept(old, same, overdue="late") | {
        "counts": counts(old["counts"], stream),
        "waiting": list(map(events, old["waiting"])),
        "sessions": kept(old["sessions"], "started", open="latest", views="tape"),
        **{"late_counts": {}, "late_views": 0, "amended": 0, "last_overdue_source": ""},
    }
