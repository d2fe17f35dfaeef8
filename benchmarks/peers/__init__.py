"""Other programs doing the same work. Each group has its own environment, made on first use."""

import subprocess
import sys
from pathlib import Path

from tests.services.kafka_server import CACHE

HERE = Path(__file__).parent


def command(group, script):
    """How to run a script of this folder with the packages in GROUP.txt."""
    folder = CACHE / f"peers-{group}"
    python, wanted, installed = folder / "bin/python", HERE / f"{group}.txt", folder / "installed"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", wanted], check=True)
        installed.write_text(wanted.read_text())
    return [python, HERE / script]
