"""What is left out while nobody reads the records, as when `run` catches up on a log.

Everything is still observed and learned, and alerts fire as they would have. But forecasts are made
only near the backlog's end: first those that the dashboard charts and scores, and then all.
"""

from functools import lru_cache
from math import lcm

from pagecast.engine.messages import NEVER, Tally
from pagecast.engine.outputs.accuracy import EVERY_S
from pagecast.settings import Settings
from pagecast.settings.forecast import ForecastSettings
from pagecast_models.core.units import WINDOW_S

LEARNED = {"alert", "visits"}  # these keep the visit model learning
CHARTED = {*LEARNED, "traffic", "accuracy"}


def in_force(time: int, tally: Tally, settings: Settings) -> tuple[Settings, int]:
    """The settings for the minutes from `time` on, and until when they hold."""
    if time < tally.charted_from:
        return unread(settings), tally.charted_from
    if time < tally.read_from:
        return _with(settings, _sparing(settings.forecast, charted=True)), tally.read_from
    return settings, NEVER


def unread(settings: Settings) -> Settings:
    return _with(settings, _sparing(settings.forecast, charted=False))


def _with(settings: Settings, forecast: ForecastSettings) -> Settings:
    return settings.model_copy(update={"forecast": forecast})


@lru_cache(maxsize=8)
def _sparing(wanted: ForecastSettings, charted: bool) -> ForecastSettings:
    emit = wanted.emit & (CHARTED if charted else LEARNED)
    if "accuracy" in wanted.emit and not emit & LEARNED:
        emit |= {"accuracy"}
    every_s = lcm(wanted.every_s, EVERY_S) if charted else NEVER * WINDOW_S
    learn = wanted.learn_next_page or "next_page" in wanted.emit
    return wanted.model_copy(update={"emit": emit, "every_s": every_s, "learn_next_page": learn})
