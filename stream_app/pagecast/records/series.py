"""How many uploads, or requests, are coming."""

import msgspec
from msgspec import UNSET, UnsetType

from pagecast.records.base import Record, State


class Step(msgspec.Struct, frozen=True, gc=False):
    """`mean` is `trend + season + remainder + spike`; `usual` is `trend + season`."""

    mean: float
    low: float
    high: float
    spike_probability: float
    usual: float = 0
    trend: float = 0
    season: float = 0
    remainder: float = 0
    spike: float = 0
    median: float | UnsetType = UNSET  # of traffic
    peak: float | UnsetType = UNSET  # of an outlook: the top of the busiest minute's 90% range


class StepsRecord(Record, frozen=True):
    """`steps[0]` is `[time, time + step_s)`. A spike is a count above `spike_threshold`."""

    state: State
    step_s: int
    spike_threshold: float
    steps: list[Step]
    periods_s: tuple[int, ...] = ()  # found in the data, strongest first
    spike_shape: str | None = None  # "split", "tailing" or "fronting", once spikes were seen


class SeriesRecord(StepsRecord, frozen=True):
    """A series' own record, written as each of its steps begins."""


class Uploads(SeriesRecord, tag="uploads", frozen=True):
    """Pages published."""

    updates: int = 0  # changes to existing pages in the step before `time`; never forecast


class Traffic(SeriesRecord, tag="traffic", frozen=True):
    """All of a site's requests."""


class TrafficRevision(StepsRecord, tag="traffic_revision", frozen=True):
    """The traffic forecast, made anew at a minute that does not begin a step."""


class TrafficOutlook(StepsRecord, tag="traffic_outlook", frozen=True):
    """The week's requests, by the hour."""


class UploadsRevision(Record, tag="uploads_revision", frozen=True):
    """The step that holds `time`, forecast again now that `so_far` uploads have arrived."""

    state: State
    step_s: int
    so_far: int
    step: Step
