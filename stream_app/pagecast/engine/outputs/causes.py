"""Who makes up a rise: the last minutes' requests of each origin, less its rate before them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pagecast.engine.outputs.history import VIEWS_SPAN_S, History
from pagecast.events import BOT
from pagecast.records.alerts import Client, Referrer
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.trails import page_id

RECENT_S = 300
LISTED = 5
LEAST_SHARE = 0.03


@dataclass(frozen=True)
class Causes:
    """Largest first. The referrers' shares are of the rise in views, and the rest had none."""

    referrers: list[Referrer] = field(default_factory=list)
    clients: list[Client] = field(default_factory=list)  # their shares are of the rise in requests


def causes(history: History, end: int, page: str | None = None) -> Causes:
    """Of one page's views, which only browsers make, or of the whole site's requests."""
    if page is None and not history.origins:
        return Causes()
    split = end - RECENT_S
    start = min(max(end - VIEWS_SPAN_S, history.began_at), split)
    scale = RECENT_S / max(split - start, WINDOW_S)
    key = None if page is None else page_id(page)

    def rise(counts: Mapping[int, int]) -> float:
        before = sum(counts.get(minute, 0) for minute in range(start, split, WINDOW_S))
        return sum(counts.get(minute, 0) for minute in range(split, end, WINDOW_S)) - scale * before

    before, recent = (history.origins.totals(*span, key) for span in ((start, split), (split, end)))
    rises = {name: count - scale * before.get(name, 0) for name, count in recent.items()}
    bots = {name: rises.pop(name) for name in list(rises) if name.startswith(BOT)}
    views = rise(history.totals if key is None else history.page_views(key))
    requests = rise(history.counts) if key is None else views
    # Without any origin, the input may not say who its clients are.
    browsers = {"": requests - sum(bots.values())} if before or recent or key else {}
    return Causes(
        [Referrer(host, share) for host, share in _shares(rises, views)],
        [
            Client("bot" if name else "browser", share, name.removeprefix(BOT) or None)
            for name, share in _shares(bots | browsers, requests)
        ],
    )


def _shares(rises: dict[str, float], total: float) -> list[tuple[str, float]]:
    """Where one origin rose as another fell, the rises add up to more than the total."""
    if total <= 0:
        return []
    total = max(total, sum(rise for rise in rises.values() if rise > 0))
    largest = sorted(rises.items(), key=lambda pair: (-pair[1], pair[0]))[:LISTED]
    return [(name, round(rise / total, 2)) for name, rise in largest if rise >= LEAST_SHARE * total]
