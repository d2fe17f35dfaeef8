"""A column of times is read as each of them would be alone."""

import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pagecast.ingest.formats.time_columns import Times
from pagecast.ingest.formats.times import time_or_nan

LAYOUTS = [
    "%d/%b/%Y:%H:%M:%S %z",
    "%d/%b/%Y:%H:%M:%S.%f",
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y-%m-%d %H:%M:%S.%f",
    "%Y-%m-%dT%H:%M:%S.%f123Z",
    "%b %d %Y %I:%M:%S %p",
]
CLOCKS_CHANGE = int(datetime(2026, 9, 26, 12, tzinfo=UTC).timestamp())  # in Chatham, at 02:45


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("zone", [UTC, ZoneInfo("Pacific/Chatham")], ids=str)
def test_a_column_agrees_with_its_cells(layout, zone):
    chance = random.Random(0)
    moments = sorted(CLOCKS_CHANGE + chance.uniform(0, 5 * 3600) for _ in range(2000))
    texts = [datetime.fromtimestamp(moment, zone).strftime(layout) for moment in moments]
    for row in chance.sample(range(1, len(texts)), 500):
        at = chance.randrange(len(texts[row]))
        texts[row] = texts[row][:at] + chance.choice("069:. x\0") + texts[row][at + 1 :]
    expected = [time_or_nan(text, zone) for text in texts]
    for column in (texts, [*texts, "-"], [*texts, texts[0][:-1] + "é"]):
        found = Times(zone, None).column(column)[: len(texts)]
        np.testing.assert_allclose(found, expected, rtol=0, atol=4e-7)
