"""The next-page model: the one whose weights today's code can still use.

The other models are new, and rebuild themselves from the statistics.
"""

import numpy as np

from pagecast.state.format_1.raw import Raw, kept
from pagecast.support.codec import array

# Of the code that these weights suit. Under any other they are dropped, like all weights.
FINGERPRINT = "0420abf15f98f24c"
POPULARITY = np.array([42, 43])  # two features that the ranker no longer has
RIDGE = 0.01


def next_page(old: Raw, uptime_s: int) -> Raw:
    def rows(store: Raw) -> Raw:
        used_at = array(store["used_at"]) + uptime_s - store["clock"]["total_s"]
        return kept(store, "keys rows counts ids") | {"used_at": used_at, "now_s": uptime_s}

    timing = old["timing"]
    model = kept(old, "backlog clicks") | {
        "contexts": {name: {"table": rows(one["store"])} for name, one in old["links"].items()},
        "timing": timing | {"rates": rows(timing["rates"]), "links": rows(timing["links"])},
        "ranker": old["ranker"] and _ranker(old["ranker"]),
        "trained_at": old["catalog"]["store"]["clock"]["time"],
        "decayed_at": uptime_s - old["unfaded_s"],
    }
    return {"fingerprint": FINGERPRINT, "model": {"model": model}}


def _ranker(old: Raw) -> Raw:
    """The weights of the two features go to those that predict them, by linear regression."""
    covariance = array(old["covariance"])
    left = np.delete(np.arange(len(covariance)), POPULARITY)
    among = np.ix_(left, left)
    ridge = covariance[among] + RIDGE * np.eye(len(left), dtype=np.float32)
    predictors = np.linalg.solve(ridge, covariance[np.ix_(left, POPULARITY)]).T
    new = kept(old, "crosses steps") | {
        "mean": array(old["mean"])[left],
        "covariance": covariance[among],
        "whitening": array(old["whitening"])[among],
        "squares": old["squares"] | {"inner": array(old["squares"]["inner"])[:, left]},
    }
    for name in "latest", "averaged":
        inner = array(old[name]["inner"])
        new[name] = old[name] | {"inner": inner[:, left] + inner[:, POPULARITY] @ predictors}
    return new
