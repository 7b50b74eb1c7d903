"""Settings for the four label alerts."""

from pydantic import Field

from monitor.config.base import Section


class AlertSettings(Section):
    score_floor: float = Field(0.5, ge=0, le=1)
    """LabelQualityLow fires when the score's upper bound stays under this."""
    min_rise: float = Field(0.02, ge=0.005, le=0.5)
    """The rise in the share of wrong labels that LabelQualityDropped and LabelsContradictHistory
    catch within a few steps. Half of it fires too if it lasts, and a fifth of it is let pass."""
