"""The planned events of one site, as the engine reads them from the settings."""

from dataclasses import dataclass

from pagecast.engine.messages import NEVER
from pagecast.settings import Settings
from pagecast.settings.planned import MAINTENANCE
from pagecast_models.core.calendar import Occasion


@dataclass
class Plan:
    """Worked out again only when the settings are replaced. It is never stored."""

    settings: Settings | None = None
    occasions: tuple[Occasion, ...] = ()  # that change the traffic, in order
    maintenance: tuple[Occasion, ...] = ()

    def of(self, site: str, settings: Settings) -> "Plan":
        if settings is not self.settings:
            zone, self.settings = settings.timezone, settings
            events = {one.key(zone): one for one in settings.planned}
            own = [one.occasion(zone) for one in events.values() if one.site in (None, site)]
            own.sort(key=lambda occasion: occasion[:3])
            self.occasions = tuple(one for one in own if one.kind != MAINTENANCE)
            self.maintenance = tuple(one for one in own if one.kind == MAINTENANCE)
        return self

    def next_maintenance(self, time: int) -> int:
        """When the first that begins from `time` on does so."""
        return min((one.start for one in self.maintenance if one.start >= time), default=NEVER)

    def in_maintenance(self, minute: int) -> bool:
        return any(one.start <= minute < one.end for one in self.maintenance)
