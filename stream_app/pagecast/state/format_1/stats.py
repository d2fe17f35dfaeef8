"""A site's statistics, which format 1 kept inside its visit model."""

import re

import numpy as np

from pagecast.state.format_1.raw import Raw, kept
from pagecast.support.codec import array

HALF_LIVES_S = [86_400, 14_400, 3600, 900, 180, 20]
PHASES_S = [25, 100, 500]
LOW_BITS = 36  # a key packed two numbers
SECTIONS = 509  # sections were hashed into this many; this number itself meant the whole site
SLOT_S, SLOT_EPOCH = 10, 1 << 34
TINY = 1e-30  # the least that a decayed count can be
RECENT_WINDOWS = 8
SECTION = re.compile(r"(?:/[^/\d?]+(?=/[^?])){0,2}")


def site_stats(stream: Raw) -> Raw:
    model = stream["visits"]["model"]
    counts = model["counts"]
    return {
        **kept(model, "time", in_outage="dark"),
        **kept(counts, "windows silent", counted_in="windows"),
        "totals": np.column_stack([array(counts["views"]), np.zeros(len(HALF_LIVES_S))]),
        "half_lives_s": HALF_LIVES_S,
        "phases_s": PHASES_S,
        "pages": _pages(counts, stream["public"]["names"]),
        "private": kept(stream["public"], "", visitors="pending"),
        "clicks": stream["next_pages"]["model"]["clicks"],
        "transitions": _transitions(counts["links"], counts["windows"]),
        "presence": _presence(counts["presence"]),
        "cold_start": _cold_start(model["debuts"], counts["pages"]),
        "recent": _recent(stream["history"]["views"], model["time"]),
        "rises": _rises(),
    }


def _pages(counts: Raw, public: dict[int, str]) -> Raw:
    pages = kept(counts["pages"], "names ids windows views entries departures stays undecided")
    if not pages["names"]:  # no record needed the visit model, so only the public ones are known
        known = sorted(public)
        pages = {
            "names": [public[page] for page in known],
            "ids": np.array(known, np.uint64),
            "windows": np.ones(len(known), np.int64),
            **{name: np.full((6, len(known)), TINY) for name in ("views", "entries", "departures")},
            **{name: np.full((3, len(known)), TINY) for name in ("stays", "undecided")},
        }
    return pages | {
        "public": np.fromiter(map(set(public.values()).__contains__, pages["names"]), bool),
        "first_seen": np.zeros(len(pages["names"]), np.int64),
        "last_seen": np.full(len(pages["names"]), 60 * (counts["windows"] + counts["silent"])),
    }


def _transitions(links: Raw, windows: int) -> Raw:
    """Its first sources were the sections and the site: sums, which are now worked out."""
    target, source = divmod(array(links["keys"]), 1 << LOW_BITS)
    of_pages = source > SECTIONS
    ago_s = 60 * (windows - array(links["stamps"]))  # each row was decayed when it last changed
    counts = array(links["counts"]) * 0.5 ** (ago_s[:, None] / HALF_LIVES_S)
    return {
        "source": source[of_pages] - SECTIONS - 1,
        "target": target[of_pages],
        "counts": counts[of_pages].T,
    }


def _presence(old: Raw) -> Raw:
    page, slot = divmod(array(old["keys"]), 1 << LOW_BITS)
    return {"page": page, "since": (slot - SLOT_EPOCH) * SLOT_S, "sessions": old["sessions"]}


def _cold_start(debuts: Raw, pages: Raw) -> Raw:
    """Its curves were by a section's hash. The pages give the names back."""
    names = (found[0] if (found := SECTION.match(page)) else "" for page in pages["names"])
    numbers = dict(zip(names, array(pages["section"]).tolist(), strict=True)) | {"*": SECTIONS}
    curves = {name: debuts["curves"][n] for name, n in numbers.items() if n in debuts["curves"]}
    return {"new_pages": kept(debuts["followed"], "ids age views"), "curves": curves}


def _recent(charted: Raw, end: int) -> Raw:
    """From the charts, which hold each window's busiest pages."""
    empty = {"pages": np.zeros(0, np.uint64), "views": np.zeros(0, np.int64)}
    starts = range(max(end - 60 * RECENT_WINDOWS, min(charted, default=end)), end, 60)
    return {"minutes": [kept(charted.get(start, empty), "pages views") for start in starts]}


def _rises() -> Raw:
    """Format 1 kept nothing like them."""
    none = np.zeros(0, np.int64)
    ids, per_session = none.astype(np.uint64), none.astype(float)
    risen = {"ids": ids, "per_session": per_session, "began": none, "last": none}
    return {"risen": risen, "peaks": {}}
