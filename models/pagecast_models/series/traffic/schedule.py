"""When the traffic model learns: often while it knows little, and only as often as requests come.

The times depend on the history alone, so they are the same whenever the model is read.
"""

from bisect import bisect

from pagecast_models.core.averages import known, mean
from pagecast_models.core.units import DAY_S, HOUR_S, WEEK_S
from pagecast_models.stats.series import SeriesHistory

FIRST_S = 2 * HOUR_S  # a younger series has no example, as one takes the two hours that follow
LENGTHS_S = (HOUR_S, 2 * HOUR_S, 6 * HOUR_S, 12 * HOUR_S)  # of batches; each divides the next
LONGER_FROM_S = (3 * DAY_S, 14 * DAY_S)  # from each of these ages on, the shortest is left out
ENOUGH = 4000  # requests, to end a batch: in it, or at the last week's rate, as in an outage
# However few they are, one ends at each of these ages, and then at each midnight.
YOUNG_ENDS_S = tuple(HOUR_S * hours for hours in (8, 14, 22, 32, 44, 56, 72))
FEW_A_DAY, SPARSE_EVERY_DAYS = 50, 5  # see `is_worth_learning`


def batch_ends(history: SeriesHistory, began: int, after: int) -> list[int]:
    """The times from `after` (exclusive) to the last whole hour at which a batch ends.

    >>> history = SeriesHistory()
    >>> history.add(DAY_S, 1)
    >>> history.fill(4 * DAY_S, 1)
    >>> [(end - DAY_S) // HOUR_S for end in batch_ends(history, DAY_S, after=DAY_S)]
    [8, 14, 22, 32, 44, 56, 72]
    """
    if after >= history.hours_end:
        return []
    start = after - WEEK_S
    running = known(history.counts(start, history.hours_end, HOUR_S)).cumsum().tolist()

    def ends(time: int) -> bool:
        age, at = time - began, (time - start) // HOUR_S - 1
        if age in YOUNG_ENDS_S or (age > YOUNG_ENDS_S[-1] and time % DAY_S == 0):
            return True
        longest_s = max(length_s for length_s in LENGTHS_S if time % length_s == 0)
        own, weekly = (running[at] - running[at - s // HOUR_S] for s in (longest_s, WEEK_S))
        requests: float = max(own, weekly * longest_s / WEEK_S)
        return longest_s >= _shortest_s(age - HOUR_S) and requests >= ENOUGH

    return list(filter(ends, range(after + HOUR_S, history.hours_end + 1, HOUR_S)))


def is_worth_learning(history: SeriesHistory, began: int, start: int) -> bool:
    """Whether the batch from `start` is. After a week of next to no requests, few days are."""
    if start - began < YOUNG_ENDS_S[-1] or start // DAY_S % SPARSE_EVERY_DAYS == 0:
        return True
    return not 24 * mean(history.counts(start - WEEK_S, start, HOUR_S)) < FEW_A_DAY


def as_of(history: SeriesHistory, began: int) -> int:
    """When to look at the history afresh: at each hour of its first day, and as batches end."""
    hourly = min(history.hours_end, began + DAY_S)
    return max([hourly, *batch_ends(history, began, max(hourly, history.hours_end - DAY_S))])


def next_chance(time: int, began: int) -> int:
    """`as_of` stays as it is at `time` until then at least."""
    length_s = _shortest_s(time - began)
    return (time // length_s + 1) * length_s


def _shortest_s(age_s: int) -> int:
    return LENGTHS_S[bisect(LONGER_FROM_S, age_s)]
