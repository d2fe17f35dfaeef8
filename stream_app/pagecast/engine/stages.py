"""The three stages, described alike so that one driver and one store serve them all."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pagecast.engine.forecaster import Forecaster
from pagecast.engine.messages import Parcel, Tally
from pagecast.engine.router import Router
from pagecast.engine.tracker import Tracker
from pagecast.settings import Settings


class Unit(Protocol):
    """Storable state whose outputs depend only on the messages it has handled."""

    def handle(self, message: Any, settings: Settings, /) -> list[Any]: ...


U = TypeVar("U", bound=Unit)


@dataclass(frozen=True)
class Stage(Generic[U]):
    name: str
    unit: type[U]
    message: type | None  # None if messages must not be stored: they hold raw visitors


ROUTE = Stage("route", Router, None)
TRACK = Stage("track", Tracker, Parcel)
FORECAST = Stage("forecast", Forecaster, Tally)
STAGES: tuple[Stage[Any], ...] = (ROUTE, TRACK, FORECAST)
