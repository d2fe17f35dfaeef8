"""Environment variables such as `PAGECAST_FORECAST__TOP`, as tables of settings."""

import json
from typing import Any

from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, EnvSettingsSource

from pagecast.settings import Settings


class _Environment(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: FieldInfo, value: Any) -> Any:
        """A list may be written with commas, as well as in JSON."""
        try:
            decoded = json.loads(value)
        except ValueError:
            decoded = None
        if isinstance(decoded, list | dict):
            return decoded
        return [item.strip() for item in value.split(",")] if field else value


class _Fields(Settings, BaseSettings):  # type: ignore[misc]
    """Shows the environment's reader which settings there are."""


def nested(variables: dict[str, str], prefix: str) -> dict[str, Any]:
    """The variables' names are in lower case."""
    source = _Environment(_Fields, env_prefix=prefix, env_nested_delimiter="__")
    source.env_vars = variables
    return source()
