"""labelmon: watches the labels on network flow records.

`assess`, `compare`, `clean` and `LabelCleaner` are the Python API. They are imported on first use,
so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.api import assess, clean, compare
    from monitor.estimator import LabelCleaner

__version__ = "0.2.0"
__all__ = ["LabelCleaner", "assess", "clean", "compare"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        import_module("monitor.estimator" if name == "LabelCleaner" else "monitor.api"), name
    )
