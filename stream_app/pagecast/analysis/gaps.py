"""Tell the stretches that are missing from a history from those in which nothing happened."""

import numpy as np
from scipy import ndimage

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.units import DAY_S, WEEK_S, WINDOW_S
from pagecast_models.stats.outage import UNEXPLAINED, OutageDetector


def runs(marked: Bools) -> list[slice]:
    """Each stretch of consecutive marked steps."""
    return [run for (run,) in ndimage.find_objects(ndimage.label(marked)[0])]


def request_gaps(minutes: Ints, totals: Ints) -> Ints:
    """The minutes of each silence that the engine would take for an outage."""
    detector = OutageDetector()
    busy = minutes[totals > 0].tolist()
    missing: list[int] = []
    for minute, total, resumed in zip(busy, totals[totals > 0].tolist(), busy[1:], strict=False):
        detector.observe(minute, total)
        silence = range(minute + WINDOW_S, resumed, WINDOW_S)
        if any(detector.observe(start, 0) for start in silence):
            missing += silence
    return np.array(missing, np.int64)


def upload_gaps(counts: Floats, step_s: int) -> Bools:
    """The steps of each silence, of a day or more, at times of the week that are seldom empty.

    Steps with an upload are counted instead of uploads, which come in bursts.
    """
    week = WEEK_S // step_s
    silences = [run for run in runs(counts == 0) if run.stop - run.start >= DAY_S // step_s]
    ordinary = np.ones(len(counts), bool)
    for run in silences:
        ordinary[run] = run.stop - run.start < week
    phase = np.arange(len(counts)) % week
    seen = np.maximum(np.bincount(phase, ordinary), 1)
    chance = (np.bincount(phase, counts > 0) / seen)[phase]  # of an upload in each step
    missing = np.zeros(len(counts), bool)
    for run in silences:
        missing[run] = chance[run].sum() > UNEXPLAINED
    return missing
