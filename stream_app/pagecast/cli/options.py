"""Arguments and options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from pagecast.errors import PagecastError


def _option(name: str, metavar: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, metavar=metavar, help=text)
    return option


Logs = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[LOG]...", help="Access logs or JSON events; - is standard input."),
]
Uploads = Annotated[
    list[Path] | None, _option("--uploads", "FILE", "Pages published: CSV or JSON Lines.")
]
Traffic = Annotated[list[Path] | None, _option("--traffic", "FILE", "Request counts: CSV.")]
Config = Annotated[
    Path | None, _option("--config", "FILE", "Settings in TOML.  [default: ./pagecast.toml]")
]
Format = Annotated[
    str | None,
    _option("--format", "FORMAT", "A log format's name, or a pasted log_format or LogFormat."),
]
Site = Annotated[str | None, _option("--site", "NAME", "The site of events that name none.")]
Timezone = Annotated[str | None, _option("--timezone", "ZONE", "The site's, as Europe/Berlin.")]
SpikeAbove = Annotated[
    float | None, _option("--spike-above", "N", "A fixed upload-spike threshold.")
]
Every = Annotated[
    str | None, _option("--every", "TIME", "How often visit forecasts are written.  [default: 1m]")
]
Top = Annotated[int | None, _option("--top", "N", "Pages a record.  [default: 100]")]
Emit = Annotated[
    str | None, _option("--emit", "TYPES", "Record types.  [default: all but next_page]")
]
Kafka = Annotated[str | None, _option("--kafka", "HOST:PORT", "Or PAGECAST_KAFKA.")]
Redis = Annotated[str | None, _option("--redis", "URL", "Or PAGECAST_REDIS.")]
Port = Annotated[int | None, _option("--port", "N", "Of the dashboard and HTTP API.")]


def forecast_flags(
    every: str | None, top: int | None, emit: str | None, spike_above: float | None
) -> dict[str, object]:
    """The flags that `replay`, `run` and `worker` share, by the settings that they stand for."""
    return {
        "forecast.every_s": None if every is None else _seconds(every),
        "forecast.top": top,
        "forecast.emit": None if emit is None else emit.replace(",", " ").split(),
        "series.spike_above": spike_above,
    }


def _seconds(text: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,9}) ?([smhd])", text.strip().lower())):
        raise PagecastError(f"--every takes a number and a unit, such as 10m or 1h, not {text!r}")
    return int(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86_400}[found[2]]


def input_flags(
    log_format: str | None, site: str | None, timezone: str | None
) -> dict[str, object]:
    return {"input.format": log_format, "input.site": site, "timezone": timezone}


def inputs(
    logs: list[Path] | None,
    uploads: list[Path] | None,
    traffic: list[Path] | None,
    *,
    optional: bool = False,
) -> tuple[list[Path], list[Path], list[Path]]:
    if not (logs or uploads or traffic or optional):
        raise PagecastError("nothing to read: name a log, --uploads FILE or --traffic FILE")
    return logs or [], uploads or [], traffic or []
