"""Fill Numba's cache by running each command that has kernels on generated flows."""

import json
import subprocess
import sys
from tempfile import NamedTemporaryFile

from monitor.daemon.polling.kafka import compile_polling
from monitor.demo.story import Story

PANES = 15
"""Far enough into the demo's story for a notice, an alert and its end."""
BRIEFLY = "--resamples 20 --levels 1,0.1 --sample 500"
COMMANDS = (
    f"replay --size 2000 --step 1000 {BRIEFLY}",
    f"assess --pool paper {BRIEFLY}",
    f"assess --pool crowd {BRIEFLY}",
    "compare --folds 2 --sample 500",
)

if __name__ == "__main__":
    compile_polling(avro=True)
    story = Story()
    with NamedTemporaryFile("w", suffix=".jsonl") as file:
        for pane in range(PANES):
            _, flows = story.next_pane(1_700_000_000 + pane)
            print(*map(json.dumps, flows), sep="\n", file=file, flush=True)
        for command in COMMANDS:
            arguments = [sys.executable, "-m", "monitor", *command.split(), file.name]
            subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
