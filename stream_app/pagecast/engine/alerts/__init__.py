"""When alerts fire and resolve. `pagecast.alerts` delivers them."""

from pagecast.engine.alerts.requests import RequestAlerts
from pagecast.engine.alerts.uploads import UploadAlerts

__all__ = ["RequestAlerts", "UploadAlerts"]
