"""The planned events that were posted. They are stored as the JSON that the API takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from pagecast.settings import Settings
from pagecast.settings.planned import PlannedEvent
from pagecast.state.version import seal, unseal

PLANNED = "planned"  # the name of their note


class PostedEvent(PlannedEvent):
    """As opposed to one of the settings file."""


_EVENTS = TypeAdapter(list[PostedEvent])


@dataclass
class PostedEventsNote:
    text: str


def sealed(events: Sequence[PostedEvent]) -> bytes:
    return seal(PostedEventsNote(_EVENTS.dump_json(list(events)).decode()))


def opened(note: bytes | None) -> list[PostedEvent]:
    return _EVENTS.validate_json(unseal(note, PostedEventsNote).text) if note else []


def with_posted(settings: Settings, note: bytes | None) -> Settings:
    """The note's events take the place of those that were posted before."""
    configured = [event for event in settings.planned if not isinstance(event, PostedEvent)]
    return settings.model_copy(update={"planned": (*configured, *opened(note))})
