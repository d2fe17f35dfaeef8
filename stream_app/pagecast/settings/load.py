"""Settings from flags, the environment and a TOML file, in that order of strength."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pagecast.errors import PagecastError
from pagecast.settings import Settings

Tables: TypeAlias = dict[str, Any]

DEFAULT_FILE = Path("pagecast.toml")
PREFIX = "pagecast_"
SHORT_NAMES = {"kafka": "cluster__kafka", "redis": "cluster__redis"}


def load(path: Path | None = None, flags: Mapping[str, object] | None = None) -> Settings:
    """`flags` maps dotted keys such as `forecast.top` to values; None means not given.

    Raises `PagecastError` with the key at fault, and never with its value.
    """
    if path is None and (named := os.environ.get("PAGECAST_CONFIG")):
        path = Path(named)
    layers = {
        str(path or DEFAULT_FILE): _from_file(path),
        "the environment": _from_environment(),
        "the command line": _from_flags(flags or {}),
    }
    merged: Tables = {}
    for tables in layers.values():
        merged = _merge(merged, _with_secret_files(tables, Settings))
    try:
        return Settings.model_validate(merged)
    except ValidationError as invalid:
        raise PagecastError(_explain(invalid.errors()[0], layers)) from None


def _from_file(path: Path | None) -> Tables:
    if path is None and not DEFAULT_FILE.exists():
        return {}
    path = path or DEFAULT_FILE
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise PagecastError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise PagecastError(f"{path}: it is not UTF-8, which TOML must be") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PagecastError(f"{path}: it is not valid TOML: {error}") from None


def _from_environment() -> Tables:
    """Other variables with the prefix, such as those that Kubernetes adds, are passed over."""
    given = ((name.lower(), value) for name, value in os.environ.items() if value)
    found = {name: value for name, value in given if name.startswith(PREFIX)}
    for short, long in SHORT_NAMES.items():
        for suffix in ("", "_file"):
            if value := found.get(PREFIX + short + suffix):
                found.setdefault(PREFIX + long + suffix, value)
    tables = {PREFIX + name for name in Settings.model_fields if _table(Settings, name)}
    if not (variables := {name: value for name, value in found.items() if name not in tables}):
        return {}
    from pagecast.settings.environment import nested  # it is slow to import

    return nested(variables, PREFIX)


def _from_flags(flags: Mapping[str, object]) -> Tables:
    tables: Tables = {}
    for key, value in flags.items():
        if value is not None:
            for name in reversed(key.split(".")):
                value = {name: value}
            tables = _merge(tables, value)
    return tables


def _merge(weak: Any, strong: Any) -> Any:
    if not (isinstance(weak, dict) and isinstance(strong, dict)):
        return strong
    return weak | {key: _merge(weak.get(key), value) for key, value in strong.items()}


def _table(model: type[BaseModel] | None, key: object) -> type[BaseModel] | None:
    """The model of the table, or of the list of tables, at `key`."""
    field = model.model_fields.get(str(key)) if model else None
    kinds = [field.annotation] if field else []
    for kind in kinds:
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            return kind
        kinds.extend(get_args(kind))
    return None


def _with_secret_files(value: Any, model: type[BaseModel] | None, where: str = "") -> Any:
    """Replace each `KEY_file` with `KEY`, set to what the file holds."""
    if isinstance(value, list):
        return [_with_secret_files(item, model, where) for item in value]
    if model is None or not isinstance(value, dict):
        return value
    table: Tables = {}
    for key, item in value.items():
        name = key.removesuffix("_file")
        if key in model.model_fields or name not in model.model_fields:
            table.setdefault(key, _with_secret_files(item, _table(model, key), f"{where}{key}."))
            continue
        try:
            text = Path(str(item)).read_text("utf-8").strip()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", "it is not text")
            raise PagecastError(f"{where}{key}: its file cannot be read: {cause}") from None
        is_list = isinstance(model.model_fields[name].default, tuple | frozenset)
        table[name] = text.split() if is_list else text
    return table


def _explain(error: ErrorDetails, layers: dict[str, Tables]) -> str:
    place = [part for part in error["loc"] if part != "[key]"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if error["type"] == "extra_forbidden":
        problem = "no such setting" + _suggestion([p for p in place if isinstance(p, str)])
    elif error["type"] in ("tuple_type", "frozen_set_type"):
        problem = 'should be a list, such as ["a", "b"]'
    elif error["type"] in ("model_type", "dict_type"):
        problem = "should be a table"
    origin = next((name for name in reversed(layers) if _holds(layers[name], place[:2])), None)
    message = f"{key[1:] or 'settings'}{f' (from {origin})' if origin else ''}: {problem}"
    return " ".join(message.split())


def _holds(tables: Any, place: list[int | str]) -> bool:
    if not place or not isinstance(tables, dict):
        return True
    return place[0] in tables and _holds(tables[place[0]], place[1:])


def _suggestion(place: list[str]) -> str:
    """The nearest key, in the same table or in another one."""
    model: type[BaseModel] | None = Settings
    for name in place[:-1]:
        model = _table(model, name)
    keys = {name: name for name in Settings.model_fields}
    for name in Settings.model_fields:
        if table := _table(Settings, name):
            keys |= {key: f"{name}.{key}" for key in table.model_fields}
    keys |= {key: ".".join([*place[:-1], key]) for key in (model.model_fields if model else ())}
    close = get_close_matches(place[-1].lower(), keys, n=1)
    return f"; did you mean {keys[close[0]]}?" if close else ""
