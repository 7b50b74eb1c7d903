"""The names and types of all that is stored. Each format has its file in `schemas`.

`python -m monitor.state.schema` rewrites the file of the present format. Once a format is released
its file never changes: raise `FORMAT` and add a migration instead.

In a path, `[]` is each item of a list, `{}` is each value of a mapping with text keys, and `?`
marks what may be null.
"""

from pathlib import Path

from monitor.detection.detector import Detector
from monitor.detection.incident import Incident
from monitor.export.snapshot import Point
from monitor.pipeline.evaluator import Evaluator
from monitor.pipeline.intake import Intake
from monitor.records.join import LabelJoin
from monitor.records.label_batch import PackedBatch
from monitor.state.checkpoint import Head
from monitor.state.database import FORMAT
from monitor.stored import describe
from monitor.windows.pane import Pane

PARTS: dict[str, type] = {
    "head": Head,
    "head.intake": Intake,
    "head.join": LabelJoin,
    "labels": PackedBatch,
    "pane": Pane,
    "detector": Detector,
    "evaluator": Evaluator,
    "incident": Incident,
    "history": Point,
}
FILE = Path(__file__).with_name("schemas") / f"format_{FORMAT}.txt"


def declared() -> str:
    return "".join(f"{line}\n" for name, kind in PARTS.items() for line in describe(kind, name))


if __name__ == "__main__":
    FILE.write_text(declared())
