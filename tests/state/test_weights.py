"""A model's weights are kept only for the code that learned them. Nothing else depends on it."""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pagecast
import pagecast_models
from pagecast import Engine
from pagecast.state import weights
from tests.state.helper import released, said

MODEL = '''
from dataclasses import dataclass, field
import numpy as np
from pagecast_models.core.units import HOUR_S

FEATURES = 4

@dataclass
class Part:
    gram: np.ndarray = field(default_factory=lambda: np.zeros((FEATURES, 24)))

@dataclass
class Model:
    """A model."""
    parts: list[Part] | None = None  # one for each horizon
    steps: int = 0
'''


@pytest.fixture
def fingerprint(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def of(source, **constants):
        name = f"model_{tmp_path.name}_{len(list(tmp_path.iterdir()))}"
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        module = importlib.import_module(name)
        vars(module).update(constants)
        return weights.fingerprint(module.Model)

    return of


@pytest.mark.parametrize(
    ("old", "new"),
    [("steps", "examples"), ("steps: int", "steps: float"), ("24", "25"), ("= 4", "= 5")],
    ids=["a field", "a type", "a shape", "a constant"],
)
def test_the_fingerprint_changes_by_itself(fingerprint, old, new):
    assert fingerprint(MODEL.replace(old, new)) != fingerprint(MODEL)


def test_so_it_does_with_a_constant_from_elsewhere(fingerprint):
    assert fingerprint(MODEL, HOUR_S=3000) != fingerprint(MODEL)


def test_words_and_layout_leave_it_alone(fingerprint):
    reworded = MODEL.replace("A model.", "Ridge.").replace("one for each", "by").replace("=", "= ")
    assert fingerprint(reworded) == fingerprint(MODEL)


REPORT = """
import json, pathlib, sys
from pagecast import Engine
engine = Engine.load(pathlib.Path("state").read_bytes())
records = engine.feed(pathlib.Path("events").read_bytes().splitlines())
site = engine._pipeline.forecaster.requests["news.example.org"]
print(json.dumps({
    "states": sorted({(r.type, r.state) for r in records if hasattr(r, "state")}),
    "alerts": sorted((r.subject, r.status) for r in records if r.type == "alert"),
    "views": [r.total.mean for r in records if r.type == "visits"][:3],
    "front page": engine.visits("/").mean,
    "next page": engine.next_page(["/"]).state,
    "pages": len(site.stats.pages),
    "summary": str(engine.summary()),
}))
"""


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """What a release makes of a state and five more minutes, after `edits` to its source."""
    folder = tmp_path_factory.mktemp("release")
    engine, lines = Engine.load(released("engine")), released("following.jsonl").splitlines()
    lines = [line for line in lines if b"news.example.org" in line]
    engine.feed(line for line in lines if b"T14:1" not in line and b"T14:2" not in line)
    (folder / "state").write_bytes(engine.save())
    (folder / "events").write_bytes(b"\n".join(line for line in lines if b"T14:1" in line))
    assert said()["engine"]["sites"]["news.example.org"]["traffic"]["state"] == "ready"

    def report(*edits):
        for package in pagecast, pagecast_models:
            source = Path(package.__file__).parent
            shutil.copytree(source, folder / source.name, dirs_exist_ok=True)
        for name, old, new in edits:
            files = [file for file in folder.glob(name) if old in file.read_text()]
            assert files, f"{name} no longer has {old}"
            for file in files:
                file.write_text(file.read_text().replace(old, new))
        command = [sys.executable, "-B", "-c", REPORT]
        return json.loads(subprocess.check_output(command, cwd=folder))

    return report(), report


def assert_nothing_is_lost(found, expected):
    assert {state for _, state in found["states"]} == {"ready"} == {found["next page"]}
    for name in "states", "alerts", "pages", "summary":
        assert found[name] == expected[name]
    for name in "views", "front page":
        assert found[name] == pytest.approx(expected[name], rel=0.25)


def test_a_release_with_other_constants_loses_nothing(reported):
    expected, report = reported
    found = report(
        ("pagecast_models/stats/*.py", "SECTIONS = 509", "SECTIONS = 521"),
        ("pagecast_models/stats/*.py", "[86_400, 14_400, 3600,", "[86_400, 20_000, 3000,"),
        ("pagecast_models/stats/*.py", "[25.0, 100.0, 500.0]", "[20.0, 120.0, 450.0]"),
        ("pagecast_models/core/keys.py", "LOW_BITS = 36", "LOW_BITS = 37"),
    )
    assert_nothing_is_lost(found, expected)


def test_a_release_in_which_every_model_has_changed_is_ready_at_once(reported):
    expected, report = reported
    found = report(
        ("pagecast_models/**/*.py", "import numpy as np\n", "import numpy as np\nX = 1\n")
    )
    assert found != expected
    assert_nothing_is_lost(found, expected)


def test_a_release_that_renames_a_field_goes_on_exactly(reported):
    expected, report = reported
    found = report(
        ("pagecast/engine/stages/requests.py", "heard_at", "last_request_at"),
        ("pagecast/state/schema/forecaster.py", "heard_at: int", RENAMED),
    )
    assert found == expected


RENAMED = 'last_request_at: int = field(name="heard_at")'
