"""What it costs to get a topic's records to a Faust agent that only counts them, by each way.

python -m benchmarks.consumers
"""

import asyncio
import gc
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from secrets import token_hex
from types import SimpleNamespace

import faust

from benchmarks.measure import table
from pagecast.agents.app import App
from pagecast.cluster.consumer import BatchSchema, BatchTransport
from pagecast.cluster.reader import Reader
from pagecast.cluster.routing import Route
from pagecast.settings.cluster import ClusterSettings

TOPIC, PATIENCE_S = "all", 60
WAYS = {"aiokafka": 30_000, "take": 30_000, "confluent": 30_000, "fetches": 10**6, "ours": 10**6}


def stock(way, broker, count):
    app = faust.App(
        token_hex(4),
        broker=f"{'confluent' if way == 'confluent' else 'kafka'}://{broker}",
        web_enabled=False,
        topic_disable_leader=True,
        cython_optimizations=True,
        stream_buffer_maxsize=100_000,
        broker_max_poll_records=100_000,
        broker_check_crcs=False,
    )
    if way == "fetches":
        an_event_for_each_fetch(app.consumer)

    @app.agent(app.topic(TOPIC, value_serializer="raw", acks=False))
    async def counter(stream):
        async for value in stream.take(10_000, within=1) if way == "take" else stream:
            count(len(value) if way == "take" else int(value) if way == "fetches" else 1)

    return app


def an_event_for_each_fetch(consumer):
    """Its value is the number of values that were fetched."""
    getmany, to_message = consumer._getmany, consumer._to_message

    async def whole(active_partitions, timeout):
        fetched = await getmany(active_partitions, timeout)
        return {place: [records] for place, records in fetched.items() if records}

    def message(place, records):
        last = to_message(place, records[-1])
        last.value = b"%d" % len([record.value for record in records])
        return last

    consumer._getmany, consumer._to_message = whole, message


def ours(way, broker, count):
    app, head = App(token_hex(4)), SimpleNamespace(offset=0)
    tasks = {n: SimpleNamespace(position=0, paused=False, head=head) for n in range(4)}
    reader = Reader(ClusterSettings(kafka=broker), TOPIC, app.conf.id, Route.batching)
    BatchTransport(app, reader, tasks)

    @app.agent(app.topic(TOPIC, schema=BatchSchema()))
    async def counter(batches):
        async for batch in batches:
            tasks[batch.partition].position = max(tasks[batch.partition].position, batch.end)
            count(len(batch.values))

    return app


async def measure(way, broker):
    """Prints the records a CPU second, from the first batch on; 0 if too few came."""
    seen, started = 0, None

    def count(records):
        nonlocal seen, started
        if started is None:
            started = time.process_time() if records else None
        elif (seen := seen + records) >= WAYS[way]:
            print(round(seen / (time.process_time() - started)), flush=True)
            os._exit(0)

    gc.set_threshold(2 * Route.batching.records)  # as in a worker
    app = (ours if way == "ours" else stock)(way, broker, count)
    await asyncio.wait([asyncio.create_task(app.start())], timeout=0)
    await asyncio.sleep(PATIENCE_S)
    print(0, flush=True)
    os._exit(0)


def compare(broker, folder):
    def rate(way):
        command = [sys.executable, "-m", "benchmarks.consumers", way, broker]
        return int(subprocess.check_output(command, env=os.environ | {"FAUST_DATADIR": folder}))

    table("Records to an agent", ("Way", "Records a CPU s"), [(way, rate(way)) for way in WAYS])


def main():
    from benchmarks.kafka import EVENTS, Bench, Kafka

    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder, "kafka")) as kafka:
        bench = Bench(Path(folder), kafka, SimpleNamespace(url="redis://127.0.0.1"))  # not used
        with bench.rig(input_topic=TOPIC) as rig:
            bench.send(rig, EVENTS)
        compare(kafka.address, folder)


if __name__ == "__main__":
    asyncio.run(measure(*sys.argv[1:])) if sys.argv[1:] else main()
