"""Learners that misbehave on request. A worker imports them by path."""

import os
import time
from pathlib import Path

from sklearn.dummy import DummyClassifier


class Gated(DummyClassifier):
    """Signs `folder` with its process id, and then waits while a file `closed` is there."""

    def __init__(self, folder=""):
        super().__init__()
        self.folder = folder

    def fit(self, features, labels):
        Path(self.folder, f"{os.getpid()}.pid").touch()
        while Path(self.folder, "closed").exists():
            time.sleep(0.05)
        return super().fit(features, labels)


def gated(folder):
    """The settings of a closed `Gated`."""
    folder.mkdir()
    (folder / "closed").touch()
    return {"name": "gated", "path": f"{__name__}.Gated", "params": {"folder": str(folder)}}


def visitors(folder):
    return {int(path.stem) for path in folder.glob("*.pid")}
