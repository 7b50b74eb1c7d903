"""labelmon: watches the labels on network flow records.

`assess` and `compare` are the Python API. They are imported on first use, so that the command
starts quickly.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.api import assess, compare

__version__ = "0.1.0"
__all__ = ["assess", "compare"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from monitor import api

    return getattr(api, name)
