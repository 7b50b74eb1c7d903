"""Write the stored state of format 1, which every later version must still open.

    python -m tests.state.format_1

Never run this to make its test pass: a change that breaks the test needs a new format.
"""

import shutil
import tempfile
from pathlib import Path

from monitor.demo.faults import Fault
from monitor.state.database import FILE
from tests.daemon.rig import Rig
from tests.flows import generated

FIXTURE = Path(__file__).with_name("format_1.sqlite")
SETTINGS = {
    "battery": {"learners": ["knn", "river_logistic"], "resamples": 20, "levels": [1]},
    "windows": [{"size": 600, "step": 300}],
    "features": {"use": ["duration", "proto", "dst_port", "bytes_out", "bytes_in"]},
}
SWAP = Fault(swap=("benign", "ddos"))
RECORDS = 10 * 300 + 100
"""Ten closed panes, the last three with two classes swapped, and a third of an open one."""


def main():
    flows = generated(7 * 300, (RECORDS - 7 * 300, SWAP))
    with tempfile.TemporaryDirectory() as folder:
        with Rig(Path(folder), **SETTINGS) as rig:
            for start in range(0, RECORDS, 300):
                rig.feed(flows[start : start + 300])
        shutil.copyfile(Path(folder, FILE), FIXTURE)


if __name__ == "__main__":
    main()
