"""How a command names the daemon's configuration, and one of its streams."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.config.settings import Settings
    from monitor.config.stream import StreamSettings

Config = Annotated[Path, Option("-c", "--config", metavar="FILE", help="The configuration.")]


def stream_named(settings: "Settings", name: str | None, config: Path) -> "StreamSettings":
    """The stream of that name, or without a name the only one."""
    found = [stream for stream in settings.streams if name in (None, stream.name)]
    if len(found) != 1:
        names = ", ".join(stream.name for stream in settings.streams) or "none"
        wish = f"has no stream {name}" if name else "needs --stream"
        raise InputError(f"{config} {wish}. Its streams: {names}")
    return found[0]
