"""Settings of the process as a whole."""

from pathlib import Path

from pydantic import Field

from monitor.config.base import Section


class DaemonSettings(Section):
    listen: str = "127.0.0.1:9464"
    state_dir: Path = Path("state")
    workers: int | None = Field(None, ge=1)
    """Processes that run the battery. Unset: sized from the CPU limit."""
