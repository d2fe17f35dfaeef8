"""Sessions and transition counts in Quix Streams: BROKER TOPIC EVENTS. Prints the clicks.

It is spared much: no changelog topic, rare commits, and counts in a dict that is never saved.
"""

import sys
import uuid
from collections import Counter

from quixstreams import Application

broker, topic, total = sys.argv[1], sys.argv[2], int(sys.argv[3])
app = Application(
    broker,
    consumer_group=uuid.uuid4().hex,
    auto_offset_reset="earliest",
    use_changelog_topics=False,
    commit_interval=30,
    loglevel="ERROR",
)
transitions, seen = Counter(), 0


def click(event, state):
    global seen
    last = state.get("last")
    if last and event["time"] - last[0] <= 1800:
        transitions[last[1], event["page"]] += 1
    state.set("last", [event["time"], event["page"]])
    seen += 1
    if seen == total:
        app.stop()


app.dataframe(app.topic(topic)).update(click, stateful=True)
app.run()
print(transitions.total())
