"""Settings for turning raw records into labels, times and features."""

from datetime import timedelta

from monitor.config.base import Duration, Section


class LabelSettings(Section):
    field: str | None = None
    """The label's field, or its dotted path. Unset: the field named `label`, in any case."""


class FeatureSettings(Section):
    use: tuple[str, ...] = ()
    """Exactly these fields are the features. Empty: they are chosen automatically."""
    ignore: tuple[str, ...] = ()
    """Fields that are never features."""


class TimeSettings(Section):
    field: str | None = None
    """The field that holds the event time. Unset: the Kafka timestamp."""
    format: str | None = None
    """A strftime format, for times that could be read in two ways."""
    lateness: Duration = timedelta(minutes=1)
    """How long a pane stays open for records whose event time is out of order."""


class SlotSettings(Section):
    length: Duration
    """Records are aggregated into one row per slot of this length."""


class RecordSettings(Section):
    label: LabelSettings = LabelSettings()
    features: FeatureSettings = FeatureSettings()
    time: TimeSettings = TimeSettings()
    slots: SlotSettings | None = None
    suspect_fields: tuple[str, ...] = ()
    """Fields whose values are shown beside each suspect. None are, by default."""
