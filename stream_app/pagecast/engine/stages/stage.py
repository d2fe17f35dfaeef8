"""The three stages, described alike so that one driver and one store serve them all."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pagecast.engine.messages import RoutedBatch, Tally
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.settings import Settings


class Operator(Protocol):
    """Storable state whose outputs depend only on the messages it has handled."""

    def handle(self, message: Any, settings: Settings, /) -> list[Any]: ...


U = TypeVar("U", bound=Operator)


@dataclass(frozen=True)
class Stage(Generic[U]):
    name: str
    operator: type[U]
    message: type | None  # None if messages must not be stored: they hold raw visitors


ROUTE = Stage("route", Router, None)
TRACK = Stage("track", Tracker, RoutedBatch)
FORECAST = Stage("forecast", Forecaster, Tally)
STAGES: tuple[Stage[Any], ...] = (ROUTE, TRACK, FORECAST)
