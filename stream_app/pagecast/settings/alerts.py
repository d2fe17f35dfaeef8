"""The `[alerts]` table: when to alert, and whom."""

from math import inf

from pydantic import Field, HttpUrl, Secret

from pagecast.settings.section import Section


class SpikeLimits(Section):
    """A spike is above both `floor` and `rise` times the usual, or else above `capacity`."""

    floor: float = Field(gt=0)
    rise: float = Field(gt=1)
    capacity: float | None = Field(None, gt=0)

    def threshold(self, usual: float) -> float:
        return min(max(self.floor, self.rise * usual), self.capacity or inf)


class PageLimits(SpikeLimits):
    """Views a minute."""

    floor: float = Field(10, gt=0)
    rise: float = Field(4, gt=1)


class TrafficLimits(SpikeLimits):
    """Requests a minute."""

    floor: float = Field(100, gt=0)
    rise: float = Field(2, gt=1)


class UploadsLimits(SpikeLimits):
    """Uploads an hour."""

    floor: float = Field(20, gt=0)
    rise: float = Field(2, gt=1)


class DropLimits(Section):
    share: float = Field(0.3, ge=0, lt=1)  # of the requests that were expected; 0 turns it off


class ErrorsLimits(Section):
    """Errors alert above all three limits."""

    share: float = Field(0.05, gt=0, le=1)  # of all requests; 1 turns it off
    rise: float = Field(4, gt=1)  # times their share of the day before
    floor: float = Field(5, gt=0)  # in five minutes


class AlertsSettings(Section):
    page: PageLimits = PageLimits()
    traffic: TrafficLimits = TrafficLimits()
    uploads: UploadsLimits = UploadsLimits()
    drop: DropLimits = DropLimits()
    errors: ErrorsLimits = ErrorsLimits()
    recover: float = Field(0.8, gt=0, le=1)  # the share of its threshold at which an alert ends
    feed_after_s: int = Field(600, ge=60)
    webhook: Secret[HttpUrl] | None = None
    slack: Secret[HttpUrl] | None = None
    alertmanager: tuple[Secret[HttpUrl], ...] = ()
