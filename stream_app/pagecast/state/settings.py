"""The settings as a journal keeps them: all that the engine may read, and no secret."""

import json
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Secret, SecretStr, ValidationError
from pydantic_core import to_jsonable_python

from pagecast.settings import Settings

UNREAD_TABLES = {"web", "cluster"}  # the engine reads neither, and both may hold credentials
REDACTED = "https://redacted.invalid/"  # passes for any secret, a URL too


@dataclass
class JournalSettings:
    """A journal entry. The messages after it were handled under these settings."""

    text: str  # JSON, in the tables of the settings file

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(json.dumps(settings.model_dump(exclude=UNREAD_TABLES), default=_plain))

    def read(self) -> Settings:
        """A setting that this release no longer takes falls back to its default."""
        tables = json.loads(self.text)
        while True:
            try:
                return Settings.model_validate(tables)
            except ValidationError as error:
                _drop(tables, error.errors()[0]["loc"])


def _plain(value: object) -> object:
    if isinstance(value, Secret | SecretStr):
        return REDACTED
    if isinstance(value, set | frozenset):
        return sorted(value)
    return to_jsonable_python(value, fallback=str)


def _drop(tables: dict[Any, Any], path: tuple[int | str, ...]) -> None:
    """Remove the value at `path`, or else the innermost table or list that holds it."""
    if not path:
        return tables.clear()
    name, *rest = path
    inner = tables[name]
    if rest and isinstance(inner, dict) and rest[0] in inner:
        return _drop(inner, tuple(rest))
    del tables[name]
    return None
