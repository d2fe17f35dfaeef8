"""A damaged state is refused with a clear message, and left as it is."""

import random
import shutil
from contextlib import closing

import pytest
from xxhash import xxh3_64_digest

from pagecast import Engine
from pagecast.engine.messages import Stream, Tally
from pagecast.errors import PagecastError
from pagecast.settings import Settings
from pagecast.state.sqlite import COMMITS, FILE_NAME, SqliteStore
from pagecast.state.version import MAGIC, Damaged, seal, unseal
from tests.embedded.process import pagecast
from tests.engine.drive import simulated
from tests.state.helper import Run, released

LOG = f"{FILE_NAME}-wal"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Of a `run` that was stopped, and of one that was killed."""
    root, events = tmp_path_factory.mktemp("states"), simulated(12)
    with closing(SqliteStore(root / "stopped")) as store:
        run = Run(Settings(), store)
        for start in range(0, len(events), 60):
            run.step(events[start : start + 60])
            store.commit({}, {"warming": b"%d" % start})
        shutil.copytree(root / "stopped", root / "killed")
    return root


def contents(folder):
    with closing(SqliteStore(folder)) as store:
        return store.load(), store.notes()


def files(folder):
    paths = folder / FILE_NAME, folder / LOG
    return {path.name: data for path in paths if path.exists() and (data := path.read_bytes())}


def outcome(folders, source, folder, name, damage):
    """True if the damage is refused, and False if it hit nothing that is in use."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(folders / source, folder)
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    before = files(folder)
    try:
        found = contents(folder)
    except Damaged as error:
        assert str(error).isprintable() and str(folder) in str(error)
        assert files(folder) == before
        return True
    assert found == contents(folders / "stopped")
    return False


@pytest.mark.parametrize(("source", "name"), [("stopped", FILE_NAME), ("killed", LOG)])
def test_overwritten_bytes_anywhere(folders, tmp_path, source, name):
    size, chance = (folders / source / name).stat().st_size, random.Random(0)
    places = [*range(0, 128, 4), *range(3584, 4096, 32), *chance.sample(range(size), 100)]
    refused = []
    for at in places:
        junk = chance.choice([chance.randbytes(512), bytes(512), chance.randbytes(1)])

        def damage(data, at=at, junk=junk):
            return (data[:at] + junk + data[at + len(junk) :])[: len(data)]

        refused.append(outcome(folders, source, tmp_path / "state", name, damage))
    assert sum(refused) > len(places) / 2


@pytest.mark.parametrize(("source", "name"), [("stopped", FILE_NAME), ("killed", LOG)])
@pytest.mark.parametrize("size", [0, 1, 100, 4096, 20_480, -4096, -1])
def test_a_file_that_is_cut_short_or_empty(folders, tmp_path, source, name, size):
    assert outcome(folders, source, tmp_path / "state", name, lambda data: data[:size])


def test_an_emptied_file_beside_its_log(folders, tmp_path):
    assert outcome(folders, "killed", tmp_path / "state", FILE_NAME, lambda data: b"")


def test_lost_commits_can_be_accepted(folders, tmp_path):
    folder = tmp_path / "state"
    assert outcome(folders, "killed", folder, LOG, lambda data: data[:-1])
    (folder / COMMITS).unlink()
    assert contents(folder)[0] == contents(folders / "stopped")[0]


def test_the_commands_refuse_it_and_an_import_replaces_it(folders, tmp_path):
    export, folder, log = tmp_path / "export", tmp_path / "state", tmp_path / "access.log"
    log.touch()
    assert pagecast("state", "export", export, "--state", folders / "stopped").returncode == 0
    assert outcome(folders, "stopped", folder, FILE_NAME, lambda data: data[:-5000])
    before = files(folder)
    for command in ("run", log, "--port", 0), ("state", "import", export):
        done = pagecast(*command, "--state", folder)
        assert done.returncode == 1 and "is damaged" in done.stderr, done.stderr
        assert "Traceback" not in done.stderr
    assert pagecast("state", "import", export, "--replace", "--state", folder).returncode == 0
    assert [files(aside) for aside in folder.glob("damaged-*")] == [before]
    assert contents(folder)[0].keys() == {"route", "track", "forecast"}


@pytest.mark.parametrize("value", [Engine()._pipeline, Tally(Stream("a", "uploads"), 0, 60, True)])
def test_any_changed_or_missing_byte_of_a_document(value):
    data = seal(value)
    for at in range(len(data)):
        for damaged in (
            data[:at],
            *(data[:at] + bytes([data[at] ^ bits]) + data[at + 1 :] for bits in (1, 3)),
        ):
            with pytest.raises(PagecastError, match="damaged"):
                unseal(damaged, type(value))


def test_a_format_1_state_that_is_cut_short():
    with pytest.raises(Damaged):
        Engine.load(released("engine")[:-100])


def test_a_later_format_asks_for_an_upgrade():
    later = MAGIC + b"\x63whatever it holds"
    with pytest.raises(PagecastError, match=r"format 99.*upgrade pagecast"):
        Engine.load(later + xxh3_64_digest(later))
