"""The whole configuration file."""

from pydantic import field_validator

from monitor.config.alerts import AlertSettings
from monitor.config.battery import BatterySettings
from monitor.config.daemon import DaemonSettings
from monitor.config.stream import StreamSettings, require_unique


class Settings(DaemonSettings):
    battery: BatterySettings = BatterySettings()
    alerts: AlertSettings = AlertSettings()
    streams: tuple[StreamSettings, ...] = ()

    @field_validator("streams")
    @classmethod
    def _unique_streams(cls, streams: tuple[StreamSettings, ...]) -> tuple[StreamSettings, ...]:
        require_unique((stream.name for stream in streams), "streams")
        return streams
