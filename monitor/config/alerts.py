"""Settings for incidents and their alerts."""

from pydantic import Field

from monitor.config.base import Section


class AlertSettings(Section):
    score_floor: float = Field(0.5, ge=0, le=1)
    """LabelQualityLow fires when the score's upper bound stays under this."""
    min_rise: float = Field(0.02, ge=0.005, le=0.5)
    """The smallest rise in the share of wrong labels that the tests look for. Half of it opens an
    incident too if it lasts, and a tenth of it is let pass."""
    false_alarm_steps: int = Field(10_000, ge=100, le=10**12)
    """The budget for false alarms: on labels that are as they have been, a test raises at most one
    in about so many steps. More is quieter, and slower on small faults."""
