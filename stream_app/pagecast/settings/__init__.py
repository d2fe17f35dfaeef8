"""All settings, one table a module."""

from zoneinfo import ZoneInfo

from pydantic import Field

from pagecast.settings.alerts import AlertsSettings
from pagecast.settings.cluster import ClusterSettings
from pagecast.settings.forecast import ForecastSettings
from pagecast.settings.input import InputSettings
from pagecast.settings.planned import MAX_PLANNED, PlannedEvent
from pagecast.settings.prometheus import PrometheusSettings
from pagecast.settings.scaling import ScalingSettings
from pagecast.settings.section import Section
from pagecast.settings.series import SeriesSettings
from pagecast.settings.warming import WarmingSettings
from pagecast.settings.web import WebSettings


class Settings(Section):
    """`Settings()` is the defaults; `pagecast.settings.load` adds the file and environment."""

    timezone: ZoneInfo | None = None
    input: InputSettings = InputSettings()
    prometheus: PrometheusSettings = PrometheusSettings()
    forecast: ForecastSettings = ForecastSettings()
    series: SeriesSettings = SeriesSettings()
    planned: tuple[PlannedEvent, ...] = Field((), max_length=MAX_PLANNED)
    scaling: ScalingSettings = ScalingSettings()
    alerts: AlertsSettings = AlertsSettings()
    warming: WarmingSettings = WarmingSettings()
    web: WebSettings = WebSettings()
    cluster: ClusterSettings = ClusterSettings()


def changed(settings: Settings, table: str, **values: object) -> Settings:
    """A copy with these values, which are not checked, in one table."""
    return settings.model_copy(update={table: getattr(settings, table).model_copy(update=values)})
