from base64 import b64decode
from xml.etree import ElementTree

from pagecast.report.blocks import Chapter, Chart, Grid, Text
from pagecast.report.html import render
from pagecast.report.terminal import print_chapters

HOSTILE = "/<script>$\\frac$[red]頁"


def chapters(text):
    chart = Chart(text, lambda figure: figure.subplots().set_title(text))
    return [Chapter(text, [Text(text), Grid(text, [text], [[text]]), chart])]


def test_page_names_stay_text_in_html():
    html = render(HOSTILE, chapters(HOSTILE)).decode()
    assert "<script>" not in html
    drawing = ElementTree.fromstring(b64decode(html.split("base64,")[1].split('"')[0]))
    assert HOSTILE in "".join(drawing.itertext())


def test_page_names_stay_text_in_a_terminal(capsys):
    print_chapters(chapters(HOSTILE + "\x1b[2J"))
    assert capsys.readouterr().out.count(HOSTILE + "?[2J") == 5


def test_compared_figures_have_the_same_precision():
    grid = Grid("", ["", "RMSE", "steps"], [["a", 9.987, 1200], ["b", 10.04, 3], ["c", None, 0]])
    assert grid.texts == [["a", "9.99", "1,200"], ["b", "10.04", "3"], ["c", "-", "0"]]
