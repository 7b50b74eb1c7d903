"""The commands that start the daemon or check that it would start: run, demo and check."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from monitor.cli.configuration import Config

if TYPE_CHECKING:
    from monitor.config.settings import Settings


def _load(config: Path) -> "Settings":
    from monitor.config.load import load_settings
    from monitor.daemon.preflight import preflight

    return preflight(load_settings(config))


def run(config: Config) -> None:
    """Watch the configured Kafka streams, and serve metrics and a status page."""
    from monitor.daemon.signals import Signals
    from monitor.logs import configure_logging

    signals = Signals()
    configure_logging()
    settings = _load(config)

    from monitor.daemon.service import Daemon
    from monitor.runtime import return_freed_memory
    from monitor.state.store import Store

    return_freed_memory()
    with (
        Store(settings.state_dir) as store,
        Daemon(settings, store, config=str(config.absolute())) as daemon,
    ):
        daemon.serve(signals, lambda: _load(config))


def demo(
    listen: Annotated[
        str, Option(metavar="HOST:PORT", envvar="LABELMON_LISTEN", help="Where to serve.")
    ] = "127.0.0.1:9464",
) -> None:
    """Run the whole daemon on generated flows, with no broker: healthy, a fault, recovery."""
    from monitor.config.daemon import DaemonSettings
    from monitor.config.load import validate
    from monitor.daemon.signals import Signals
    from monitor.logs import configure_logging

    validate(DaemonSettings, {"listen": listen}, "demo")
    signals = Signals()
    configure_logging()

    from monitor.daemon.demo import run_demo

    run_demo(listen, signals, functools.partial(print, flush=True))


def check(config: Config) -> None:
    """Validate a configuration, and print it in full with its secrets hidden."""
    import yaml

    from monitor.config.secrets import hide_secrets

    settings = _load(config)
    if any(stream.reference for stream in settings.streams):
        from monitor.pipeline.trusted import read_all_trusted

        read_all_trusted(settings)
    effective = hide_secrets(settings.model_dump(mode="json"))
    yaml.safe_dump(effective, sys.stdout, sort_keys=False, allow_unicode=True)
