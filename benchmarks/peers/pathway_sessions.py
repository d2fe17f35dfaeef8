"""Sessions and transition counts in Pathway: BROKER TOPIC EVENTS. Prints the clicks.

It is spared persistence, and reads the topic as one static batch.
"""

import sys
import uuid

import pathway as pw


class View(pw.Schema):
    time: float
    visitor: str
    page: str


kafka = {"bootstrap.servers": sys.argv[1], "group.id": uuid.uuid4().hex}
views = pw.io.kafka.read(
    kafka | {"auto.offset.reset": "earliest"},
    sys.argv[2],
    schema=View,
    format="json",
    mode="static",
    autocommit_duration_ms=30_000,
)


@pw.udf(deterministic=True)
def clicks(path: tuple) -> list[tuple[str, str]]:
    return [(a[1], b[1]) for a, b in zip(path, path[1:], strict=False) if b[0] - a[0] <= 1800]  # noqa: RUF007


paths = views.groupby(views.visitor).reduce(
    path=pw.reducers.sorted_tuple(pw.make_tuple(views.time, views.page))
)
steps = paths.select(step=clicks(paths.path)).flatten(pw.this.step)
counts = steps.groupby(steps.step).reduce(steps.step, count=pw.reducers.count())
total = []
pw.io.subscribe(
    counts.reduce(clicks=pw.reducers.sum(counts.count)),
    lambda key, row, time, is_addition: total.extend([row["clicks"]] * is_addition),
)
pw.run(monitoring_level=pw.MonitoringLevel.NONE)
print(total[-1])
