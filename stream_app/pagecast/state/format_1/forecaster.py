"""Format 1's forecaster. Its "dark" is an outage."""

import numpy as np

from pagecast.state.format_1.messages import LATENESS_S, NO_ORIGINS, closed
from pagecast.state.format_1.next_page import next_page
from pagecast.state.format_1.raw import Raw, each, kept
from pagecast.state.format_1.series import series
from pagecast.state.format_1.stats import site_stats

CALM_S = {"page": 300, "traffic": 900, "uploads": 3600, "feed": 60}  # before an alert resolved


def forecaster(old: Raw) -> Raw:
    mergers = old["mergers"].items()
    return {
        "trackers": old["parts"],
        "mergers": {stream: kept(one, "through") | closed(one, stream) for stream, one in mergers},
        "requests": each(_requests, old["requests"]),
        "uploads": each(_uploads, old["uploads"]),
    }


def _requests(old: Raw) -> Raw:
    stats, no_ids = site_stats(old), np.zeros(0, np.uint64)
    same = "rate noise weight previous missed silent_since silences"
    return kept(old, "site time heard_at silent_until announced") | {
        "charts": old["history"] | {"origins": NO_ORIGINS},
        "trailing_s": LATENESS_S,
        "late": [],
        "aliases": {"old": no_ids, "new": no_ids, "names": {}, "until": 0},
        "stats": stats,
        "next_pages": next_page(
            old["next_pages"]["model"], 60 * (stats["windows"] + stats["silent"])
        ),
        "coverage": {
            "sources": {},
            "level": 0,
            "estimated": {"by_name": {}, "origins": NO_ORIGINS},
        },
        "outage": kept(old["outage"], same, ongoing="dark") | {"rested": 0},
        "series": {"traffic": series(old["traffic"], old["history"], old["time"])},
        "alerts": _alerts(old, "requests"),
    }


def _uploads(old: Raw) -> Raw:
    return kept(old, "site time") | {
        "charts": old["history"] | {"origins": NO_ORIGINS},
        "trailing_s": LATENESS_S,
        "series": {"uploads": series(old["series"], old["history"], old["time"])},
        "alerts": _alerts(old, "uploads"),
    }


def _alerts(old: Raw, stream: str) -> Raw:
    def lease(entry: Raw) -> Raw:
        calm_since = entry["calm_since"] or old["time"]
        return kept(entry, "alert") | {"expires_at": calm_since + CALM_S[entry["alert"]["subject"]]}

    ledger = old["alerts"]
    return kept(ledger, "resolved") | {"stream": stream, "open": each(lease, ledger["open"])}
