"""Settings for the four label alerts."""

from pydantic import Field

from monitor.config.base import Section


class AlertSettings(Section):
    score_floor: float = Field(0.5, ge=0, le=1)
    """LabelQualityLow fires when the score's upper bound stays under this."""
