"""Signs that a forecast will be far off. A weighted sum of them is the size of its error."""

import numpy as np

from pagecast_models.core.averages import mean
from pagecast_models.series.traffic.features import Features, columns
from pagecast_models.series.traffic.levels import Logs, counts_of

# Each term, with the weight that it has at the nearest horizon until something is learned.
DOUBT_PRIOR = {
    "spread of the analogs of the last minutes": 0.2,
    "spread of the analogs of the last hour": 0.1,
    "spread of the days like the last hour": 0.05,
    "spread of the days like today": 0.05,
    "disagreement of the forecasts": 0.2,
    "misfit of the mean day": 0.05,
    "unrest": 0.1,
    "change from minute to minute": 0.05,
    "change from step to step": 0.1,
    "forecast above the last hour": 0.03,
    "forecast below the last hour": 0.03,
    "forecast change": 0.03,
    "noise in proportion to the traffic": 0.15,
    "Poisson noise": 0.3,
    "noise that does not grow with the traffic": 0.03,
}
# A peak that earlier days agree on is no surprise: only the noise stays in doubt.
SETTLED_BY_HABIT = np.array([[["noise" not in name]] for name in DOUBT_PRIOR])
# A young site has no analogs or days to disagree, and a quiet one learns seldom. So that its range
# does not leap when they come, those signs are at least this share of a typical step's change.
LEAST_SIGN = 0.8
MOST_STEADY = 5  # at low traffic, constant noise is scaled up by at most this


def doubts_of(features: Features, middle: Logs) -> Logs:
    """[term, origin, step], for a forecast of the levels `middle`."""
    recent, typical = features.recent, features.typical
    above, count = middle - recent.hour[:, None], counts_of(middle)
    quietness = np.minimum(np.exp(typical.level - middle), MOST_STEADY)
    floor = LEAST_SIGN * typical.quiet * typical.step_change
    terms = {
        **{name: np.fmax(sign, floor) for name, sign in features.signs.items()},
        "unrest": recent.unrest[:, None],
        "change from minute to minute": _mean_change(recent.minutes[:, :30]),
        "change from step to step": _mean_change(recent.steps),
        "forecast above the last hour": np.maximum(above, 0),
        "forecast below the last hour": np.maximum(-above, 0),
        "forecast change": np.abs(middle - features.base),
        "noise in proportion to the traffic": np.array(typical.step_change),
        "Poisson noise": np.sqrt(count) / (count + 1),
        "noise that does not grow with the traffic": typical.step_change * quietness,
    }
    doubts = columns(terms, DOUBT_PRIOR, middle.shape)
    return np.asarray(doubts * (1 - features.habit * SETTLED_BY_HABIT))


def _mean_change(levels: Logs) -> Logs:
    return mean(np.abs(levels[:, 1:] - levels[:, :-1]))[:, None]
