"""The part of a window that the model learns from, so that a busy site costs no more."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.sorting import order_by, run_starts
from pagecast_models.next_page.hashing import mix, uniform
from pagecast_models.stats.trails import TRAIL_LENGTH, Trails

MAX_CLICKS = 256  # distinct ones, in a training batch
MAX_ENTRIES = 96  # distinct entry pages

_COLUMN_KEYS = mix(np.arange(TRAIL_LENGTH), np.arange(2)[:, None]) | np.uint64(1)


def fingerprint(trails: Trails) -> Ids:
    """A hash of all that a row holds but its visitor, whose id differs from run to run."""
    pages, waits = trails.pages @ _COLUMN_KEYS[0], trails.waits_s.view(np.uint32) @ _COLUMN_KEYS[1]
    return mix(trails.time.view(np.uint64), pages, waits, trails.entry, trails.depth)


def sample(viewed: Trails, start: Ints) -> Trails:
    """For each window, the clicks with the lowest fingerprints, then one row for each entry page.

    `start` is that of each view's window, and becomes an entry's time. Equal rows become one, with
    their `copies` added. The sample of several samples is the sample of all their views, whatever
    the order. Entries are not thinned here: on a busy site thousands are alike, and would be taken
    or left together.
    """
    is_entry = viewed.depth == 1
    group, key = 2 * start + is_entry, np.where(is_entry, viewed.entry, fingerprint(viewed))
    order = order_by(group, key)
    firsts = run_starts(group[order], key[order])
    rows, copies = order[firsts], np.add.reduceat(viewed.copies[order], firsts)
    rank = np.arange(len(rows)) - group[rows].searchsorted(group[rows])
    chosen = is_entry[rows] | (rank < MAX_CLICKS)
    kept = viewed[rows := rows[chosen]]
    kept.copies, kept.time = copies[chosen], np.where(is_entry[rows], start[rows], kept.time)
    kept.visitor[:] = 0
    return kept


@dataclass
class Backlog:
    """The windows that have not been learned yet."""

    trails: list[Trails] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    views: int = 0

    def add(self, viewed: Trails, names: Mapping[int, str]) -> None:
        self.trails.append(viewed)
        self.names.update(names)
        self.views += int(viewed.copies.sum())


@dataclass(frozen=True)
class TrainingBatch:
    """A backlog's views, bounded in number."""

    views: Trails  # the clicks, in no meaningful order, and then the entries
    clicks: int
    rate: float  # the share of its clicks that are here
    weight: Floats  # the views that each row counts for, on the scale of the sampled clicks
    stands_for: Floats  # the same, on the scale of all the backlog's views

    @classmethod
    def of(cls, viewed: Trails, end: int) -> Self:
        views = sample(viewed, np.zeros(len(viewed), np.int64))
        clicks = int(np.count_nonzero(views.depth > 1))
        rate = 1.0
        if clicks == MAX_CLICKS:
            highest = float(uniform(fingerprint(views[clicks - 1 : clicks]))[0])
            rate = min(1, highest * clicks / (clicks - 1))

        least = 0.0
        if len(views) - clicks > MAX_ENTRIES:  # priority sampling (Duffield, Lund and Thorup)
            priority = views.copies[clicks:] / uniform(mix(views.entry[clicks:], end))
            least = np.sort(priority)[-MAX_ENTRIES - 1]
            views = views[np.append(np.ones(clicks, bool), priority > least)]
        weight = views.copies.astype(float)
        stands_for = np.append(weight[:clicks] / rate, np.maximum(weight[clicks:], least))
        weight[clicks:] *= rate
        return cls(views, clicks, rate, weight, stands_for)
