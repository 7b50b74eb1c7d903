"""How labelmon's own processes set up the interpreter."""

import atexit
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_interpreter() -> None:
    """Call this before any numeric library is imported."""
    # The work is split among workers already. More threads under each would only spin.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    # With the system's allocator, Arrow and NumPy reuse each other's memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Libraries and records are many objects with few cycles, and none needs collecting at exit.
    # A short command makes fewer objects than this, and so is spared a collection.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    # A scrape, or a kernel's thread, needs the GIL back from a busy thread after each native call.
    sys.setswitchinterval(0.0005)


def return_freed_memory() -> None:
    """Have large arrays go back to the system when they are freed.

    Left alone, glibc keeps arrays of up to 32 MB for the thread that had them. The daemon's memory
    is then the sum of its threads' peaks.
    """
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 8 * 2**20)
