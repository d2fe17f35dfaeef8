from itertools import islice
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagecast.cluster import envelopes
from pagecast.cluster.envelopes import Chunk, Inbox, Stamp, chunks
from pagecast.state.redis import Lost


def envelope(sender, commit, previous, epoch=1, size=10):
    messages = [b"%d:%d" % (sender, commit), Random(size).randbytes(size)]
    return list(map(Chunk.of, chunks(Stamp(sender, epoch, commit), previous, messages)))


@given(st.randoms())
def test_each_envelope_is_taken_once_despite_crashes_on_both_sides(random):
    queues = [[], []]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(envelopes, "CHUNK_BYTES", 16)
        for sender, queue in enumerate(queues):
            sent = []
            for commit in range(1, 6):
                whole = envelope(sender, commit, commit - 1, size=random.randrange(60))
                cut_short = whole[: random.randrange(len(whole))]
                sent += whole
                queue += cut_short + whole + random.sample(sent, 1)  # the last is a zombie's
    topic = []
    while waiting := [queue for queue in queues if queue]:
        topic.append(random.choice(waiting).pop(0))

    inbox, position, taken, crashes = Inbox({}, {}), 0, [], random.sample(range(len(topic)), 8)
    while position < len(topic):
        messages = inbox.take(topic[position], position)
        if position not in crashes:
            taken += messages
            position += 1
            continue
        crashes.remove(position)
        taken += islice(messages, random.randrange(4))  # it committed within the envelope
        inbox, position = Inbox(inbox.seen, inbox.begun), inbox.resume_at(position)
    in_order = sorted(taken[::2], key=lambda name: name[:1])
    assert in_order == [b"%d:%d" % (sender, commit) for sender in (0, 1) for commit in range(1, 6)]
    assert len(taken) == 20


def test_a_large_envelope_fits_in_records_of_the_default_size():
    message = Random(0).randbytes(5_000_000)
    values = list(chunks(Stamp(0, 1, 1), 0, [message]))
    assert max(map(len, values)) < 1_000_000
    inbox = Inbox({}, {})
    assert [m for value in values for m in inbox.take(Chunk.of(value), 0)] == [message]


@pytest.mark.parametrize(
    ("commit", "previous", "epoch", "cause"),
    [(9, 7, 1, "topic has lost"), (5, 0, 2, "Redis node"), (6, 0, 2, "Redis node")],
)
def test_a_gap_or_a_rewritten_past_is_noticed(commit, previous, epoch, cause):
    inbox = Inbox({}, {})
    list(inbox.take(*envelope(0, 5, 0), 0))
    with pytest.raises(Lost, match=cause):
        list(inbox.take(*envelope(0, commit, previous, epoch), 1))


def test_a_begun_envelope_that_its_sender_has_forgotten_is_noticed():
    inbox = Inbox({}, {})
    next(inbox.take(*envelope(0, 5, 0), 0))
    with pytest.raises(Lost, match="Redis node"):
        list(Inbox(inbox.seen, inbox.begun).take(*envelope(0, 5, 0, epoch=2), 1))
