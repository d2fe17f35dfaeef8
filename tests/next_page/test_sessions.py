import numpy as np
import pytest

from pagecast.engine.stages.sessions import Sessions
from pagecast_models.stats.trails import TRAIL_LENGTH


def described(trails):
    columns = trails.visitor, trails.time, trails.depth, trails.entry, trails.pages, trails.waits_s
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


def describe(visitor, views):
    times, pages = map(list, zip(*views, strict=True))
    waits = np.diff(times, prepend=times[0]).tolist()
    latest = [(column[::-1] + [0] * TRAIL_LENGTH)[:TRAIL_LENGTH] for column in (pages, waits)]
    return visitor, times[-1], len(views), pages[0], *latest


def advance(sessions, views, end, timeout_s=1800, cap=1000):
    time, visitor, page = np.array(views, np.uint64).reshape(-1, 3).T
    return sessions.advance(time.astype(float), visitor, page, end, timeout_s, cap)


@pytest.mark.parametrize("seed", range(12))
def test_sessions_agree_with_a_loop_over_events(seed):
    random = np.random.default_rng(seed)
    timeout_s, visitors = int(random.choice([60, 90, 300])), int(random.choice([1, 5, 40]))
    sessions, model, started = Sessions(), {}, 0
    for end in range(60, 3600, 60):
        size = random.choice([0, 0, 1, 3, 40]), 3
        views = random.integers([end - 60, 0, 1], [end, visitors, 6], size).tolist()
        viewed = []
        for time, visitor, page in sorted(views):
            if visitor in model and time - model[visitor][-1][0] > timeout_s:
                del model[visitor]
            started += visitor not in model
            model.setdefault(visitor, []).append((time, page))
            viewed.append(describe(visitor, model[visitor]))
        for visitor in [v for v in model if model[v][-1][0] < end - timeout_s]:
            del model[visitor]

        ours = advance(sessions, views, end, timeout_s)

        assert described(ours) == sorted(viewed)
        assert described(sessions.open) == sorted(describe(*entry) for entry in model.items())
        assert sessions.open.visitor.tolist() == sorted(model)
        assert sessions.started == started


def test_a_flood_of_visitors_spares_those_who_clicked():
    sessions = Sessions()
    advance(sessions, [(1, 7, 1), (2, 7, 2)], 60, cap=10)
    advance(sessions, [(60 + i, 100 + i, 1) for i in range(50)], 120, cap=10)
    assert sessions.open.visitor.tolist() == [7, *range(141, 150)]
