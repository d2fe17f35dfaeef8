"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from pagecast.cli.logs import log_to_stderr
from pagecast.errors import PagecastError

# Each is a module of this package with a function, or a Typer group, of the same name.
COMMANDS = [
    "demo",
    "forecast",
    "replay",
    "run",
    "parse",
    "backtest",
    "analyze",
    "warm",
    "worker",
    "ship",
    "tail",
    "state",
]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("pagecast"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def build(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="Forecast a website's visits, uploads and spikes from its access logs.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name in commands:
        command = getattr(import_module(f"{__name__}.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)
    return app


def main() -> None:
    # The matrices are small or sparse: BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # a chunk of JSON lines is freed before it sets off a collection
    atexit.register(gc.freeze)  # or the exit would search every import for cycles
    log_to_stderr()
    named = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        build(named or COMMANDS)(prog_name="pagecast")
    except (PagecastError, OSError) as error:
        print(f"pagecast: {error}", file=sys.stderr)
        sys.exit(1)
