"""A site's counts and forecasts as plain Redis keys, and the commands that update such keys."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from pagecast.engine.outputs.visits import PRECISION
from pagecast.engine.stages.requests import RequestForecaster
from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.keys import unpack
from pagecast_models.stats import dwell
from pagecast_models.stats.half_lives import DAY

Tables = dict[str, dict[str, float]]  # by the key's name within its site, then by field
Command = tuple[str, str, list[str]]  # the Redis command, the key's name, and the arguments

SORTED_SETS = "views:"  # how their names begin; every other key is a hash
# Decay changes every count each minute. A hash's field is written again only once it is off by
# this share, or by half a count, so a click is always written and mere decay every ten minutes.
TOLERANCE = 0.005
DECIMALS = 6
MOST_ARGUMENTS = 2000  # of one command; Lua can unpack about 8,000


def tables_of(site: RequestForecaster, horizons_s: Sequence[int]) -> Tables:
    """As of the site's last closed minute. A page with no value has no field."""
    stats, names = site.stats, np.array(site.stats.pages.names, object)

    def by_page(values: Floats | Ints) -> dict[str, float]:
        return dict(zip(names[values > 0].tolist(), values[values > 0].tolist(), strict=True))

    target, source = unpack(stats.transitions.keys)
    order = source.argsort(kind="stable")
    targets = names[target[order]].tolist()
    counts = stats.transitions.faded(stats.windows, DAY)[order].round(DECIMALS).tolist()
    starts = source[order].searchsorted(np.arange(len(names) + 1)).tolist()
    tables = {
        f"transitions:{page}": dict(zip(targets[start:end], counts[start:end], strict=True))
        for page, (start, end) in zip(stats.pages.names, pairwise(starts), strict=True)
        if start < end
    }
    if len(names):
        tables["leave_rates"] = by_page(dwell.leave_rate(dwell.phases(stats.pages)).round(DECIMALS))
        resting = np.bincount(unpack(stats.presence.keys)[0], stats.presence.sessions, len(names))
        tables["sessions"] = by_page(resting.astype(np.int64))
        for horizon_s, views in zip(horizons_s, site.visits.forecast(horizons_s).mean, strict=True):
            tables[f"{SORTED_SETS}{horizon_s}"] = by_page(np.floor(views * PRECISION) / PRECISION)
        site.visits.model.drop_caches()
    return tables | {"info": {"time": stats.time}}  # last, so that it is written last


def catch_up(written: Tables, wanted: Tables) -> list[Command]:
    """The commands that bring Redis from `written` to `wanted`. Updates `written` to match."""
    commands: list[Command] = [("UNLINK", name, []) for name in written.keys() - wanted.keys()]
    for _, name, _ in commands:
        del written[name]
    for name, table in wanted.items():
        commands += _changes(name, written.setdefault(name, {}), table)
    return commands


def _changes(name: str, old: dict[str, float], new: dict[str, float]) -> Iterator[Command]:
    is_sorted = name.startswith(SORTED_SETS)
    tolerance = 0 if is_sorted else TOLERANCE
    values: list[str] = []
    for field, value in new.items():
        error = abs(value - old.get(field, -1))
        if error > tolerance * value or error > 0.5:
            old[field] = value
            values += (str(value), field) if is_sorted else (field, str(value))
    gone = list(old.keys() - new.keys()) if len(old) > len(new) else []
    for field in gone:
        del old[field]
    add, remove = ("ZADD", "ZREM") if is_sorted else ("HSET", "HDEL")
    for command, arguments in (add, values), (remove, gone):
        for start in range(0, len(arguments), MOST_ARGUMENTS):
            yield command, name, arguments[start : start + MOST_ARGUMENTS]
