"""A site's alerts from firing to resolution, in the words that its notifications use."""

from datetime import datetime
from typing import get_args

import msgspec

from pagecast.alerts import wording
from pagecast.records import Alert
from pagecast.web.site import Site

EPISODES = 50
STAGES = get_args(wording.Stage)


class Episode(msgspec.Struct, frozen=True):
    """`alert` has the last minute's numbers, or is the resolution."""

    alert: Alert
    stage: wording.Stage
    summary: str
    detail: str
    resolved_at: datetime | None

    @classmethod
    def of(cls, alert: Alert) -> "Episode":
        stage = wording.stage(alert)
        resolved_at = alert.time if stage == "resolved" else None
        return cls(alert, stage, wording.summary(alert), wording.detail(alert), resolved_at)


def episodes(site: Site) -> list[Episode]:
    """The most urgent first, and the newest first among equals."""
    resolved = [alert for alert in site.past_alerts() if alert.status == "resolved"]
    found = list(map(Episode.of, site.firing() + resolved))
    found.sort(key=lambda one: (STAGES.index(one.stage), -one.alert.since.timestamp()))
    return found[:EPISODES]
