"""The project's Numba decorators: ``jit`` for what Python calls, ``inline`` for its helpers.

Compiled code releases the GIL, divides by zero as NumPy does, and is cached on disk: under
``NUMBA_CACHE_DIR`` if that is set, else beside the source, else in the user's cache folder.
"""

import ast
import contextlib
import functools
import hashlib
import inspect
import logging
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger(__name__)
_njit: Any = numba.njit
_FIRST_DEFINITION = re.compile(rb"\n\n\n(?=@|def |class )")
"""The imports come before it. Parsing the rest would slow down every start."""


def jit(function: Function) -> Function:
    """Compile ``function`` when it is first called, or load it from the cache."""
    dispatcher = _njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # Numba found no folder that it may write to
        dispatcher._cache = _NoCache()
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile ``function`` into its compiled callers.

    Python cannot call it and it cannot allocate arrays. In return it compiles quickly and
    counts no references, so that passing arrays to it is free.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, _njit(function, forceinline=True, error_model="numpy", **options))


class _Cache(FunctionCache):
    """Numba's cache, which here also expires when a module that the function imports changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._cache_file._source_stamp = _fingerprint(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            compiled = super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # such as the empty files that a power cut leaves
            compiled = None
            _say_once(logging.WARNING, "Some compiled code on disk is damaged, and is replaced.")
            with contextlib.suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
        if compiled is None:
            _say_once(logging.INFO, "Compiling for this processor. Later runs reuse the result.")
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
        except Exception as error:  # a full disk, or an index that could not be replaced
            cause = getattr(error, "strerror", None) or type(error).__name__
            _say_once(
                logging.WARNING,
                f"Compiled code cannot be kept ({cause}), so the next start compiles it again. "
                "Set NUMBA_CACHE_DIR to a writable folder with room.",
            )


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _say_once(
            logging.WARNING,
            "Compiling for this processor, with nowhere to keep the result. "
            "Set NUMBA_CACHE_DIR to a writable folder for a faster start.",
        )


@functools.cache
def _say_once(level: int, message: str) -> None:
    _log.log(level, message)


def _fingerprint(module: str) -> bytes:
    """A hash of a module's source and of all that it imports from its own package."""
    digests: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests:
            digests[name], imports = _read_module(name)
            waiting += imports
    return hashlib.sha256(b"".join(sorted(digests.values()))).digest()


@functools.cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """The hash of a module's source, and the modules of its package that it imports."""
    source = Path(inspect.getfile(sys.modules[name])).read_bytes()
    imports = []
    for statement in ast.parse(_FIRST_DEFINITION.split(source, 1)[0]).body:
        if isinstance(statement, ast.Import):
            imports += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            imports += [f"{statement.module}.{alias.name}" for alias in statement.names]
            imports.append(statement.module)
    package = name.partition(".")[0] + "."
    ours = [other for other in imports if other.startswith(package) and other in sys.modules]
    return hashlib.sha256(source).digest(), ours
