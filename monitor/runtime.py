"""How labelmon's own processes set up the interpreter."""

import atexit
import gc
import os
import sys


def tune_interpreter() -> None:
    """Call this before any numeric library is imported."""
    # The work is split among workers already. More threads under each would only spin.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    # Libraries and records are many objects with few cycles, and none needs collecting at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A scrape, or a kernel's thread, needs the GIL back from a busy thread after each native call.
    sys.setswitchinterval(0.0005)
