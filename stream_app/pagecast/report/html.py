"""Chapters as one HTML file that loads nothing and runs nothing."""

import warnings
from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO

import matplotlib
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from pagecast.report.blocks import Chapter, Chart, Grid
from pagecast.report.plots import PAGE_IN, PHONE_IN

# As many as there can be topics.
COLOURS = "0b62c4 e07b00 1a9270 c2417f 7a5cc7 8a6d3b 5fc3e8 d62728 a6c93a 17324d f2a9c4 e8cf3c"
STYLE = {
    "axes.prop_cycle": f"cycler(color={COLOURS.split()})",
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa3ad",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "date.converter": "concise",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "grid.color": "#e9ecef",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "svg.fonttype": "none",
    "svg.hashsalt": "pagecast",  # the same input gives the same file
    "text.parse_math": False,  # a page name may hold a dollar sign
}


def render(title: str, chapters: Sequence[Chapter]) -> bytes:
    pages = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
    pages.filters |= {"svg": _svg}
    pages.tests |= {"chart": lambda b: isinstance(b, Chart), "grid": lambda b: isinstance(b, Grid)}
    page = pages.get_template("report.html").render(
        title=title, chapters=chapters, page=PAGE_IN, phone=PHONE_IN
    )
    return page.encode(errors="replace")


def _svg(chart: Chart, width_in: float) -> str:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        figure = Figure((width_in, chart.height_in), layout="constrained")
        chart.draw(figure)
        figure.savefig(drawing := BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(drawing.getvalue()).decode()
