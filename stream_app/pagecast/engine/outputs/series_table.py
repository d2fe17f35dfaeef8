"""The table of series. A new one is a row here, and one in `messages.COUNTED` to count it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, inf
from typing import TYPE_CHECKING, TypeAlias

from pagecast.engine.outputs import series_records as write
from pagecast.engine.outputs.protocol import Span
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.traffic.levels import STEP, STEP_S
from pagecast_models.series.traffic.model import TrafficModel
from pagecast_models.series.uploads.model import UploadsModel

if TYPE_CHECKING:
    from pagecast.engine.outputs.series import Series

SeriesModel: TypeAlias = TrafficModel | UploadsModel


@dataclass(frozen=True)
class Writer:
    """One type of record of a series."""

    write: Callable[["Series", Span, Settings], Record | None]
    every_s: int | None  # None: at the end of each span
    wanted_by: set[str]  # it is made if any of these record types is emitted


@dataclass(frozen=True)
class SeriesRow:
    stream: str
    count: str  # a name in `Counts`
    dormant_after_s: int  # so long silent, it writes nothing until its next count
    model: type[SeriesModel] | None = None  # None: only its history is kept
    writers: tuple[Writer, ...] = ()
    step_s: int = STEP_S
    # From the usual peak, the count above which a step is a spike: for records and alerts alike.
    threshold: Callable[[float, Settings], float] = lambda usual_peak, settings: inf


def _traffic_threshold(usual_peak: float, settings: Settings) -> float:
    return STEP * settings.alerts.traffic.threshold(ceil(usual_peak / STEP))


def _uploads_threshold(usual_peak: float, settings: Settings) -> float:
    limits, given = settings.alerts.uploads, settings.series.spike_above
    return (
        limits.threshold(ceil(usual_peak)) if given is None else min(given, limits.capacity or inf)
    )


SERIES = {
    "traffic": SeriesRow(
        stream="requests",
        count="requests",
        dormant_after_s=2 * DAY_S,
        model=TrafficModel,
        writers=(
            Writer(write.traffic, 300, {"traffic", "accuracy"}),
            Writer(write.traffic_revision, WINDOW_S, {"traffic_revision"}),
            Writer(write.traffic_outlook, HOUR_S, {"traffic_outlook"}),
        ),
        threshold=_traffic_threshold,
    ),
    "errors": SeriesRow(stream="requests", count="errors", dormant_after_s=2 * DAY_S),
    "uploads": SeriesRow(
        stream="uploads",
        count="uploads",
        dormant_after_s=90 * DAY_S,
        model=UploadsModel,
        writers=(
            Writer(write.uploads, HOUR_S, {"uploads", "alert", "accuracy"}),
            Writer(write.uploads_revision, None, {"uploads_revision"}),
        ),
        step_s=HOUR_S,
        threshold=_uploads_threshold,
    ),
}
