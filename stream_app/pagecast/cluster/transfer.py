"""Take a cluster's state out, and move its offsets past records that are gone."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from pagecast.cluster.clients import kafka_errors, kafka_python
from pagecast.cluster.envelopes import Chunk, Inbox
from pagecast.cluster.installation import LAYOUT, Installation, Layout
from pagecast.cluster.roles import Role
from pagecast.cluster.task import Progress, outbox_of
from pagecast.errors import PagecastError
from pagecast.state.archive import Archive
from pagecast.state.journal import Change, Durable
from pagecast.state.redis import Lost, Saved
from pagecast.state.reshard import join_forecasters, join_trackers
from pagecast.state.version import unseal

log = logging.getLogger(__name__)


@dataclass
class Stored:
    """All tasks of one stage, as Redis holds them."""

    role: Role
    saved: list[Saved]
    operators: list[Any]


async def load(installation: Installation) -> list[Stored]:
    """Routers, trackers and forecasters. Workers may go on running."""
    layout, stages = await _layout(installation), []
    settings, notes = installation.settings, await installation.shared.notes()
    counts = layout.sources, layout.trackers, layout.forecasters
    # Downstream stages first, so that none holds a message that its sender's state lacks.
    for role, count in reversed(list(zip(installation.roles(layout), counts, strict=True))):
        saved = [await installation.store.load(task) for task in role.tasks(count)]
        operators = [Durable.load(role.stage, one.state, settings, notes).operator for one in saved]
        stages.append(Stored(role, saved, operators))
    return stages[::-1]


async def export(installation: Installation) -> Archive:
    """The state as of one moment, with nothing under way."""
    layout, settings = await _layout(installation), installation.settings
    notes = await installation.shared.notes()
    del notes[LAYOUT]
    route, track, forecast = await load(installation)

    forecaster, records = join_forecasters(forecast.operators), []
    for _, tally in _under_way(installation, track, forecast):
        records += forecaster.handle(tally, settings)
    for number, batch in _under_way(installation, route, track):
        for tally in track.operators[number].handle(batch, settings):
            records += forecaster.handle(tally, settings)
    tracker, last = join_trackers(track.operators, forecaster, settings)

    offsets = [one.head.offset for one in route.saved]
    unsent = [post.value for one in forecast.saved for post in outbox_of(one)]
    archive = Archive(route.operators, tracker, forecaster, layout.input, offsets, notes, unsent)
    archive.owe(records + last)
    return archive


async def skip_lost(installation: Installation) -> dict[int, int]:
    """Returns how many offsets were skipped in each partition; fewer than 0 if it was cut short."""
    layout, topics, store = await _layout(installation), installation.topics, installation.store
    route, sources = installation.roles(layout).route, range(layout.sources)
    heads = await store.heads(route.tasks(layout.sources))
    starts, ends = topics.starts(route.reads, sources), topics.ends(route.reads, sources)
    skipped = {}
    for source, head in enumerate(heads):
        if not starts[source] <= head.offset <= ends[source]:
            saved = await store.claim(route.task(source), layout.generation)
            offset = min(max(saved.head.offset, starts[source]), ends[source])
            skipped[source], saved.head.offset = offset - saved.head.offset, offset
            await store.commit(route.task(source), saved.head, Change(), saved.outbox)
    return skipped


async def _layout(installation: Installation) -> Layout:
    if (layout := await installation.layout()) is None:
        raise PagecastError(f"Redis holds no state of {installation.settings.cluster.name}")
    return layout


def _under_way(
    installation: Installation, sending: Stored, receiving: Stored
) -> Iterator[tuple[int, Any]]:
    """The messages that the senders have committed and the receivers have not."""
    role, senders = receiving.role, sending.saved
    assert role.stage.message is not None
    for number, receiver in enumerate(receiving.saved):
        progress = Progress.of(receiver.head)
        inbox = Inbox(progress.seen, progress.begun)
        due = [Progress.of(sender.head).sent.get(number, 0) for sender in senders]
        posts = [post for one in senders for post in outbox_of(one) if post.partition == number]
        values = _read(installation, role.reads, number, receiver.head.offset)
        for batch in values, (post.value for post in posts):
            for chunk in map(Chunk.of, batch):
                sender, epoch, commit = chunk.stamp
                if sender < len(senders) and senders[sender].head.vouches_for(epoch, commit):
                    try:
                        messages = list(inbox.take(chunk, 0))
                    except Lost:
                        continue  # reported below
                    yield from ((number, unseal(m, role.stage.message)) for m in messages)
        taken = {sender: stamp.commit for sender, stamp in inbox.seen.items()}
        if any(taken.get(sender, 0) != commit for sender, commit in enumerate(due)):
            log.warning("Events on their way to %s are lost; the rest is kept.", role.task(number))


def _read(installation: Installation, name: str, partition: int, offset: int) -> Iterator[bytes]:
    """What the partition still holds from `offset` on."""
    topics, cluster = installation.topics, installation.settings.cluster
    if (topic := topics.describe(name)) is None or partition >= topic.partitions:
        return
    offset = max(offset, topics.starts(name, [partition])[partition])
    if offset >= (end := topics.ends(name, [partition])[partition]):
        return
    consumer = kafka_python(KafkaConsumer, cluster, consumer_timeout_ms=30_000)
    with closing(consumer), kafka_errors(cluster):
        consumer.assign([TopicPartition(name, partition)])
        consumer.seek(TopicPartition(name, partition), offset)
        for record in consumer:
            yield record.value
            if record.offset + 1 >= end:
                return
    raise PagecastError(f"Kafka stopped answering while {name} was read; try again")
