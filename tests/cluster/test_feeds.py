"""Workers poll the feeds, and warn of input that is ahead of the clock."""

import json
import os
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler


def test_a_new_entry_is_one_upload_across_a_restart(rig, tmp_path):
    feed = tmp_path / "feed.xml"

    def publish(count):
        items = "".join(f"<item><link>https://example.org/{n}</link></item>" for n in range(count))
        feed.write_text(f'<rss version="2.0"><channel>{items}</channel></rss>')
        os.utime(feed, (count, time.time() + count))

    def sent():
        with rig.topics() as topics:
            return sum(topics.ends(topics.events().name, range(4)).values())

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rig.configure(input={"feeds": [f"http://127.0.0.1:{server.server_port}/feed.xml"]})
        for items, expected in (5, 1), (7, 4):  # each poll also sends a count of 0
            publish(items)
            worker = rig.start()
            rig.wait(lambda expected=expected: sent() >= expected)
            rig.wait(lambda worker=worker: "Took over" in worker.said)
            worker.stop()
            assert sent() == expected
        server.shutdown()


def test_a_worker_warns_of_input_from_the_future(rig):
    view = {"type": "request", "visitor": "a", "page": "/"}
    views = [view | {"time": time.time() + 7200 + n} for n in range(40)]
    rig.send([json.dumps(one).encode() for one in views], partition=0)
    worker = rig.start()
    rig.wait(lambda: "their times are in the future" in worker.said)
