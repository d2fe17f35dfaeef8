"""Sessions and transition counts in a Faust agent that calls Redis for each event.

BROKER TOPIC EVENTS REDIS. Prints the clicks.
"""

import asyncio
import sys
import uuid

import faust
from redis.asyncio import Redis


async def main(broker, topic, total, url):
    name, done, redis = uuid.uuid4().hex, asyncio.Event(), Redis.from_url(url)
    app = faust.App(name, broker=f"kafka://{broker}", web_enabled=False, topic_disable_leader=True)

    @app.agent(app.topic(topic, value_serializer="json"))
    async def count(events):
        async for number, event in events.enumerate(1):
            key, now = f"{name}:{event['visitor']}", f"{event['time']} {event['page']}"
            if last := await redis.set(key, now, ex=1800, get=True):
                time, page = last.decode().split()
                if event["time"] - float(time) <= 1800:
                    await redis.hincrby(name, f"{page} {event['page']}")
            if number == int(total):
                done.set()

    await app.start()
    await done.wait()
    print(sum(map(int, await redis.hvals(name))))
    await app.stop()


asyncio.run(main(*sys.argv[1:]))
