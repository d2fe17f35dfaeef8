"""Chapters as terminal text. Charts are left out."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from pagecast.report.blocks import Chapter, Grid, Text

PIPED_WIDTH = 120


def print_chapters(chapters: Sequence[Chapter]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    for chapter in chapters:
        blocks = [block for block in chapter.blocks if isinstance(block, Text | Grid)]
        if blocks:
            console.print(f"\n{_printable(chapter.title)}", style="bold underline")
        for before, block in zip([None, *blocks], blocks, strict=False):
            if isinstance(block, Text):
                console.line(isinstance(before, Grid))
                console.print(_printable(block.text), style="yellow" if block.warning else None)
            else:
                console.print(f"\n{_printable(block.caption)}", style="italic")
                console.print(_table(block))
    console.line()


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    for at, name in enumerate(grid.columns):
        table.add_column(_printable(name), justify="right" if at else "left", overflow="fold")
    for row in grid.texts:
        table.add_row(*map(_printable, row))
    return table


def _printable(text: str) -> str:
    """Names come from logs, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
