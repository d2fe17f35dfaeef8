"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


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
