"""The structs that the engine holds in another layout than the schema's."""

from typing import Any

import numpy as np

from pagecast.state.schema import stats as schema
from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.keys import pack, unpack
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats import half_lives, pages, presence
from pagecast_models.stats.forward_decay import HALF_LIVES, landmark
from pagecast_models.stats.tally import SLOT_S

Fields = dict[str, Any]
_ROWS = {
    "views": pages.VIEWS,
    "entries": pages.ENTRIES,
    "undecided": pages.UNDECIDED,
    "departures": pages.DEPARTURES,
    "stays": pages.STAYS,
}


class Layout:
    """Converts the fields that only one side has."""

    @staticmethod
    def store(value: Any) -> Fields:
        """The struct's own fields."""
        return {}

    @staticmethod
    def restore(stored: Any, fields: Fields) -> None:
        """Complete `fields`, which holds those that both sides have."""


class Transitions(Layout):
    @staticmethod
    def store(value: Any) -> Fields:
        target, source = unpack(value.keys)
        return {"source": source, "target": target}

    @staticmethod
    def restore(stored: schema.Transitions, fields: Fields) -> None:
        fields["keys"] = pack(stored.target, stored.source)


class Presence(Layout):
    @staticmethod
    def store(value: Any) -> Fields:
        page, slot = unpack(value.keys)
        return {"page": page, "since": (slot - presence.EPOCH) * SLOT_S}

    @staticmethod
    def restore(stored: schema.Presence, fields: Fields) -> None:
        fields["keys"] = pack(stored.page, stored.since // SLOT_S + presence.EPOCH)


class Pages(Layout):
    @staticmethod
    def store(value: Any) -> Fields:
        return {name: value.counts[rows] for name, rows in _ROWS.items()}

    @staticmethod
    def restore(stored: schema.Pages, fields: Fields) -> None:
        fields["counts"] = np.concatenate([getattr(stored, name) for name in _ROWS])


class SiteStats(Layout):
    """Counts that were kept at other half-lives or phases are moved to the nearest of today's."""

    @staticmethod
    def store(value: Any) -> Fields:
        return {
            "half_lives_s": half_lives.HALF_LIVES_S.tolist(),
            "phases_s": pages.PHASES_S.tolist(),
            "counted_in": landmark(value.windows),
        }

    @staticmethod
    def restore(stored: schema.SiteStats, fields: Fields) -> None:
        table, then, now = fields["pages"], np.array(stored.half_lives_s), half_lives.HALF_LIVES_S
        table.now, phases_s = stored.windows, np.array(stored.phases_s)
        same = np.array_equal(then, now) and np.array_equal(phases_s, pages.PHASES_S)
        if same and stored.counted_in == landmark(stored.windows):
            return
        ago_s, at = WINDOW_S * (stored.windows - stored.counted_in), _nearest(now, then)
        # The same rate, over the exposure that the new half-life would have had.
        scale = _exposure(now, stored.windows) / _exposure(then[at], stored.windows)
        scale = (scale * decay(ago_s, then[at]))[:, None]
        counts = {name: getattr(stored.pages, name) for name in _ROWS}
        counts["undecided"] = counts["undecided"] * np.exp(-ago_s / phases_s)[:, None]
        moved = np.arange(len(pages.PHASES_S))[:, None] == _nearest(phases_s, pages.PHASES_S)
        for name, old in counts.items():
            by_phase = name in ("stays", "undecided")
            counts[name] = moved @ old * decay(ago_s, then[0]) if by_phase else old[at] * scale
        table.counts = np.concatenate([*counts.values()]) / pages.ALL_ROWS.left(stored.windows)
        scale = scale / HALF_LIVES.left(stored.windows)
        fields["totals"] = stored.totals[at] * scale
        fields["transitions"].counts = stored.transitions.counts[at] * scale


def _nearest(wanted_s: Floats, among_s: Floats) -> Ints:
    at: Ints = np.abs(np.log(wanted_s[:, None] / among_s)).argmin(1)
    return at


def _exposure(half_lives_s: Floats, windows: int) -> Floats:
    keep = decay(WINDOW_S, half_lives_s)
    return (1 - keep ** max(windows, 1)) / (1 - keep)


LAYOUTS: dict[type, type[Layout]] = {
    schema.Pages: Pages,
    schema.Transitions: Transitions,
    schema.Presence: Presence,
    schema.SiteStats: SiteStats,
}
