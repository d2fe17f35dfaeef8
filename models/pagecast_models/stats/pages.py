"""A site's one table of pages: their names, their decayed counts, and which are public."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.decay import abandoned
from pagecast_models.core.groups import Groups
from pagecast_models.core.keys import largest
from pagecast_models.core.sorting import locate
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.forward_decay import ForwardDecay
from pagecast_models.stats.half_lives import DAY, KEEP, MINUTES, TINY
from pagecast_models.stats.trails import page_id

SECTIONS = 509  # sections are hashed into this many, so that they need no cap of their own
PHASES_S = np.array([25.0, 100.0, 500.0])  # the mean stay of each kind of reader
ROOM_SHARE = 0.05  # of the cap, for rising pages; and as much for brand-new ones
SPARED_VIEWS = 1.5  # credited to a new upload, so that it outranks a page viewed once

OUTLASTS_WINDOW = np.exp(-WINDOW_S / PHASES_S)  # the chance that a reader in each phase does
# The rows of `Pages.counts`, and the share of each that is left after a window.
_KEEPS = KEEP, KEEP, KEEP[DAY] * OUTLASTS_WINDOW, KEEP, np.full(len(PHASES_S), KEEP[DAY])
_ENDS = np.cumsum([0, *map(len, _KEEPS)]).tolist()
VIEWS, ENTRIES, UNDECIDED, DEPARTURES, STAYS = map(slice, _ENDS, _ENDS[1:])
ROW_KEEP = np.concatenate(_KEEPS)
ALL_ROWS = ForwardDecay(ROW_KEEP)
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
    # Held as of the landmark before `now`. The properties below give them as of `now` itself.
    counts: Floats = field(default_factory=lambda: np.zeros((len(ROW_KEEP), 0)))
    now: int = 0  # in `SiteStats.windows`

    def __post_init__(self) -> None:
        # Not a field: it follows from the names, and its meaning depends on SECTIONS.
        self.section: Ints = np.array(list(map(section_of, self.names)), np.int64)

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self.find(np.array([page_id(name)], np.uint64))[1].item()

    @property
    def views(self) -> Floats:
        """As [half-life, page], like the next two."""
        return self.faded[VIEWS]

    @property
    def entries(self) -> Floats:
        """The views that began a session."""
        return self.faded[ENTRIES]

    @property
    def departures(self) -> Floats:
        """The views that led to a click."""
        return self.faded[DEPARTURES]

    @property
    def stays(self) -> Floats:
        """The departures, as [phase, page]."""
        return self.faded[STAYS]

    @property
    def undecided(self) -> Floats:
        """The views whose click would be yet to come, as [phase, page]."""
        return self.faded[UNDECIDED]

    @cached_property
    def faded(self) -> Floats:
        return self.counts * ALL_ROWS.left(self.now) + TINY

    @cached_property
    def sections(self) -> Groups:
        return Groups(self.section)

    def changed(self) -> None:
        """Call it after changing `counts` or `now`."""
        vars(self).pop("faded", None)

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

    def admit(self, ids: Ids, names: dict[int, str], times_s: Ints) -> Ints | None:
        """Note that pages were used at ascending times.

        If any is new, returns the new position of each old page.
        """
        at, known = self.find(ids)
        np.maximum.at(self.last_seen, at, times_s[known])
        if len(at) == len(ids):
            return None
        times_s, (ids, first, place) = times_s[~known], np.unique(ids[~known], True, True)
        old, added = len(self), [names[page] for page in ids.tolist()]
        order = np.concatenate([self.ids, ids]).argsort(kind="stable")
        given = {"ids": ids, "section": np.array([section_of(name) for name in added])}
        given["first_seen"], given["last_seen"] = times_s[first], times_s[first]
        np.maximum.at(given["last_seen"], place, times_s)
        for key, column in self._take_arrays().items():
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
        for key, column in self._take_arrays().items():
            setattr(self, key, column.compress(kept, -1))
        self.names = list(compress(self.names, kept.tolist()))
        return np.where(kept, kept.cumsum() - 1, -1)

    def _take_arrays(self) -> dict[str, Floats]:
        """For a change of pages: what was derived from them is dropped."""
        self.changed()
        vars(self).pop("sections", None)
        return {key: column for key, column in vars(self).items() if key not in ("names", "now")}
