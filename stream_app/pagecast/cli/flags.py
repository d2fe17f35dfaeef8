"""Flags that stand for settings. A command names those it takes, and is given the `Settings`."""

import re
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from pagecast.errors import PagecastError

Command = Callable[..., None]


@dataclass(frozen=True)
class Flag:
    name: str
    metavar: str
    setting: str  # its dotted key
    help: str
    kind: type = str
    convert: Callable[[Any], object] = lambda value: value

    @property
    def parameter(self) -> Parameter:
        option = typer.Option(f"--{self.name}", metavar=self.metavar, help=self.help)
        return Parameter(
            self.name.replace("-", "_"),
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[self.kind | None, option],
        )


def _seconds(text: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,9}) ?([smhd])", text.strip().lower())):
        raise PagecastError(f"--every takes a number and a unit, such as 10m or 1h, not {text!r}")
    return int(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86_400}[found[2]]


def names(text: str) -> list[str]:
    """Those of a list such as `visits,alert`."""
    return text.replace(",", " ").split()


CONFIG = Flag("config", "FILE", "", "Settings in TOML.  [default: ./pagecast.toml]", Path)
FORMAT = Flag(
    "format", "FORMAT", "input.format", "A log format's name, or a pasted log_format or LogFormat."
)
SITE = Flag("site", "NAME", "input.site", "The site of events that name none.")
TIMEZONE = Flag("timezone", "ZONE", "timezone", "The site's, as Europe/Berlin.")
EVERY = Flag(
    "every",
    "TIME",
    "forecast.every_s",
    "How often visit forecasts are written.  [default: 1m]",
    convert=_seconds,
)
TOP = Flag("top", "N", "forecast.top", "Pages a record.  [default: 100]", int)
EMIT = Flag(
    "emit",
    "TYPES",
    "forecast.emit",
    "Record types.  [default: all but next_page, traffic_revision, traffic_outlook]",
    convert=names,
)
SPIKE_ABOVE = Flag(
    "spike-above", "N", "series.spike_above", "A fixed upload-spike threshold.", float
)
KAFKA = Flag("kafka", "HOST:PORT", "cluster.kafka", "Or PAGECAST_KAFKA.")
REDIS = Flag("redis", "URL", "cluster.redis", "Or PAGECAST_REDIS.")
PROMETHEUS = (
    Flag("prometheus", "URL", "prometheus.url", "Take traffic from this server, not from a log."),
    Flag("query", "PROMQL", "prometheus.query", "For --prometheus: requests a second."),
)
PORT = Flag("port", "N", "web.port", "Of the dashboard and HTTP API.", int)

INPUT = FORMAT, SITE, TIMEZONE
FORECAST = EVERY, TOP, EMIT, SPIKE_ABOVE


def configured(*flags: Flag) -> Callable[[Command], Command]:
    """Add these flags and `--config` to a command whose first parameter is the settings.

    A command that declares a flag's name as a parameter gets its value too. One that
    declares `reload` gets a function that loads the settings again, and must unblock SIGHUP.
    """

    def decorate(command: Command) -> Command:
        _, *own = signature(command).parameters.values()

        @wraps(command)
        def with_settings(**given: Any) -> None:
            if any(p.name == "reload" for p in own):  # it would end a process that is starting
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
            from pagecast.settings.load import load

            values = {flag: given[flag.parameter.name] for flag in flags}
            dotted = {f.setting: f.convert(v) for f, v in values.items() if v is not None}
            given["reload"] = partial(load, given["config"], dotted)
            command(given["reload"](), **{p.name: given[p.name] for p in own})

        # Typer reads a command's options from its signature and annotations.
        added = [flag.parameter for flag in (*flags, CONFIG)]
        shown = [p for p in own if p.name not in {"reload", *(one.name for one in added)}] + added
        vars(with_settings)["__signature__"] = Signature(shown)
        with_settings.__annotations__ = {one.name: one.annotation for one in shown}
        return with_settings

    return decorate
