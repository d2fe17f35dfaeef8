"""The structs that the engine holds in another layout than the schema's."""

from typing import Any

import numpy as np

from pagecast.state.schema import stats as schema
from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.keys import pack, unpack
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats import half_lives, pages, presence
from pagecast_models.stats.tally import SLOT_S

Fields = dict[str, Any]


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


class SiteStats(Layout):
    """Counts that were kept at other half-lives or phases are moved to the nearest of today's."""

    @staticmethod
    def store(value: Any) -> Fields:
        axes = half_lives.HALF_LIVES_S.tolist(), pages.PHASES_S.tolist()
        return dict(zip(("half_lives_s", "phases_s"), axes, strict=True))

    @staticmethod
    def restore(stored: schema.SiteStats, fields: Fields) -> None:
        table, then, now = fields["pages"], np.array(stored.half_lives_s), half_lives.HALF_LIVES_S
        if not np.array_equal(then, now):
            # The same rate, over the exposure that the new half-life would have had.
            at = _nearest(now, then)
            scale = _exposure(now, stored.windows) / _exposure(then[at], stored.windows)
            fields["views"] = stored.views[at] * scale
            fields["transitions"].counts = stored.transitions.counts[:, at] * scale
            for name in "views", "entries", "departures":
                setattr(table, name, getattr(table, name)[at] * scale[:, None])
        if not np.array_equal(stored.phases_s, pages.PHASES_S):
            goes_to = _nearest(np.array(stored.phases_s), pages.PHASES_S)
            moved = np.arange(len(pages.PHASES_S))[:, None] == goes_to
            table.stays = moved @ table.stays + half_lives.TINY
            table.undecided = moved @ table.undecided + half_lives.TINY


def _nearest(wanted_s: Floats, among_s: Floats) -> Ints:
    at: Ints = np.abs(np.log(wanted_s[:, None] / among_s)).argmin(1)
    return at


def _exposure(half_lives_s: Floats, windows: int) -> Floats:
    keep = decay(WINDOW_S, half_lives_s)
    return (1 - keep ** max(windows, 1)) / (1 - keep)


LAYOUTS: dict[type, type[Layout]] = {
    schema.Transitions: Transitions,
    schema.Presence: Presence,
    schema.SiteStats: SiteStats,
}
