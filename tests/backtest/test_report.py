from base64 import b64decode
from xml.etree import ElementTree

from pagecast.backtest.baselines import verdicts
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


def test_a_baselines_win_is_said_plainly():
    contests = {"at 1 h": {"pagecast": 1, "naive": 2}, "at 6 h": {"pagecast": 4, "naive": 3}}
    assert verdicts("Pages", contests) == [
        Text(
            "Pages: pagecast beats the best baseline in 1 of 2 comparisons, with 50.0% less error."
        ),
        Text("Pages: naive beats pagecast at 6 h, with 25.0% less error.", warning=True),
    ]
