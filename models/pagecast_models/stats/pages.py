"""A site's one table of pages: their names, their decayed counts, and which are public."""

import re
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.decay import abandoned
from pagecast_models.core.keys import largest
from pagecast_models.core.sorting import locate
from pagecast_models.stats.half_lives import DAY, MINUTES, SCALES
from pagecast_models.stats.trails import page_id

SECTIONS = 509  # sections are hashed into this many, so that they need no cap of their own
PHASES_S = np.array([25.0, 100.0, 500.0])  # the mean stay of each kind of reader
ROOM_SHARE = 0.05  # of the cap, for rising pages; and as much for brand-new ones
SPARED_VIEWS = 1.5  # credited to a new upload, so that it outranks a page viewed once

_SECTION = re.compile(r"(?:/[^/\d?]+(?=/[^?])){0,2}")


def section_name(page: str) -> str:
    """A page's first two folders, short of any with a digit, which is a date or an id."""
    found = _SECTION.match(page)
    return found[0] if found else ""


def section_of(page: str) -> int:
    return page_id(section_name(page)) % SECTIONS


@dataclass
class Pages:
    """In order of id. The page is the last axis of every array."""

    names: list[str] = field(default_factory=list)
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    windows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # that had a view of it
    # When it was first and last viewed or announced, by `SiteStats.uptime_s`.
    first_seen: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    last_seen: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    # It may be shown to others: several visitors opened it, or an upload announced it.
    public: Bools = field(default_factory=lambda: np.zeros(0, bool))
    views: Floats = field(default_factory=lambda: np.zeros((SCALES, 0)))
    entries: Floats = field(default_factory=lambda: np.zeros((SCALES, 0)))  # began a session
    departures: Floats = field(default_factory=lambda: np.zeros((SCALES, 0)))  # led to a click
    # By phase: the departures, and the views whose click would be yet to come.
    stays: Floats = field(default_factory=lambda: np.zeros((len(PHASES_S), 0)))
    undecided: Floats = field(default_factory=lambda: np.zeros((len(PHASES_S), 0)))

    def __post_init__(self) -> None:
        # Not a field: it follows from the names, and its meaning depends on SECTIONS.
        self.section: Ints = np.array(list(map(section_of, self.names)), np.int64)

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, ids: Ids) -> tuple[Ints, Bools]:
        """The positions of the known ones among `ids`, and which those are."""
        at, known = locate(self.ids, ids)
        return at[known], known

    def named(self, ids: Ids) -> dict[int, str]:
        """The names of the known ones among `ids`."""
        at, known = self.find(ids)
        return dict(zip(ids[known].tolist(), map(self.names.__getitem__, at.tolist()), strict=True))

    def are_public(self, ids: Ids) -> Bools:
        at, known = locate(self.ids, ids)
        return known & self.public.take(at, mode="clip") if len(self) else known

    def is_public(self, name: str) -> bool:
        return bool(self.are_public(np.array([page_id(name)], np.uint64))[0])

    def admit(self, names: dict[int, str], now_s: int) -> Ints | None:
        """Note that pages are in use. If any is new, returns the new position of each old page."""
        ids = np.array(sorted(names), np.uint64)
        at, known = self.find(ids)
        self.last_seen[at], ids = now_s, ids[~known]
        if not len(ids):
            return None
        old, added = len(self), [names[page] for page in ids.tolist()]
        order = np.concatenate([self.ids, ids]).argsort(kind="stable")
        given = {"ids": ids, "section": np.array([section_of(name) for name in added])}
        given["first_seen"] = given["last_seen"] = np.full(len(ids), now_s)
        for key, column in self._arrays().items():
            blank = np.zeros((*column.shape[:-1], len(ids)), column.dtype)
            setattr(self, key, np.concatenate([column, given.get(key, blank)], -1).take(order, -1))
        self.names = np.array(self.names + added, object)[order].tolist()
        return (order < old).nonzero()[0]

    def evict(self, cap: int, spared: Ids, now_s: int) -> Ints | None:
        """Drop what is abandoned or does not fit. Returns each page's new position, or -1.

        Pages viewed in two or more windows rank above all others, so a flood of unique URLs
        only competes for the room that is set aside for rising pages and for brand-new ones.
        """
        lately = self.views[MINUTES].copy()
        lately[self.find(spared)[0]] += SPARED_VIEWS
        kept = ~abandoned(self.last_seen - self.first_seen, now_s - self.last_seen)
        if kept.sum() > cap:
            room = max(int(cap * ROOM_SHARE), 1)
            standing = np.where(self.windows > 1, self.views[DAY], -self.views[MINUTES])
            newness = np.where(self.windows > 1, 0, lately)
            candidates, kept = kept, np.zeros(len(self), bool)
            for merit, places in ((standing, cap - 2 * room), (lately, room), (newness, room)):
                kept[largest(np.where(candidates & ~kept, merit, -np.inf), places)] = True
        if kept.all():
            return None
        for key, column in self._arrays().items():
            setattr(self, key, column.compress(kept, -1))
        self.names = list(compress(self.names, kept.tolist()))
        return np.where(kept, kept.cumsum() - 1, -1)

    def by_section(self, values: Floats) -> Floats:
        """Sum [row, page] values into [row, section]."""
        return np.array([np.bincount(self.section, row, SECTIONS) for row in values], float)

    def _arrays(self) -> dict[str, Floats]:
        return {key: column for key, column in vars(self).items() if key != "names"}
