"""Installed as users install it, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_beside_a_users_own_models(tmp_path, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs git, and a clone of the project")
    target, home = tmp_path / "installed", tmp_path / "home"
    options = "--no-deps", "--no-build-isolation", "--target", target
    run(sys.executable, "-m", "pip", "install", *options, package)
    assert list((target / "pagecast/web/static").rglob("*LICEN*"))

    home.mkdir()
    (home / "models.py").write_text("raise SystemExit('the wrong models')")
    elsewhere = {"cwd": home, "env": os.environ | {"PYTHONPATH": str(target)}}
    where = run(sys.executable, "-c", "import pagecast_models as m; print(m.__file__)", **elsewhere)
    assert where.startswith(str(target))
    assert "moving average" in run(sys.executable, "-m", "pagecast", "demo", **elsewhere)
