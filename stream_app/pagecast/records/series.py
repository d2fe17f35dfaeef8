"""How many uploads, or requests, are coming."""

import msgspec

from pagecast.records.base import Record, State


class Step(msgspec.Struct, frozen=True):
    mean: float
    low: float
    high: float
    spike_probability: float


class SeriesRecord(Record, frozen=True):
    """`steps[0]` is `[time, time + step_s)`. A spike is a count above `spike_threshold`."""

    state: State
    step_s: int
    spike_threshold: float
    steps: list[Step]


class Uploads(SeriesRecord, tag="uploads", frozen=True):
    """Pages published."""


class Traffic(SeriesRecord, tag="traffic", frozen=True):
    """All of a site's requests."""


class UploadsRevision(Record, tag="uploads_revision", frozen=True):
    """The step that holds `time`, forecast again now that `so_far` uploads have arrived."""

    state: State
    step_s: int
    so_far: int
    step: Step
