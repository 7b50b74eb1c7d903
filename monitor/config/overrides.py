"""The settings of a one-off study: a configuration, with a command's or a call's options on top."""

from collections.abc import Sequence
from typing import Any

from monitor.config.load import Model, validate
from monitor.config.records import SlotSettings
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.errors import InputError


def revised(section: Model, **changes: Any) -> Model:
    """A validated copy with the changes that are not None."""
    current = {name: getattr(section, name) for name in section.model_fields_set}
    given = {name: value for name, value in changes.items() if value is not None}
    return validate(type(section), current | given, "options")


def study_settings(
    settings: Settings,
    *,
    stream: str | None = None,
    label: str | None = None,
    entity: str | None = None,
    ignore: Sequence[str] = (),
    features: Sequence[str] = (),
    count_only: Sequence[str] = (),
    time: str | None = None,
    time_format: str | None = None,
    slots: str | None = None,
    slot_target: str | None = None,
    workers: int | None = None,
    **battery: Any,
) -> Settings:
    """Settings with exactly one stream. Further keywords are keys of `battery`."""
    chosen = _choose(settings.streams, stream)
    chosen = revised(
        chosen,
        label=revised(chosen.label, field=label),
        entity=entity,
        features=revised(
            chosen.features, use=features or None, ignore=(*chosen.features.ignore, *ignore)
        ),
        time=revised(chosen.time, field=time, format=time_format),
        slots=_slots(chosen.slots, slots, slot_target),
        count_only=(*chosen.count_only, *count_only),
    )
    if chosen.slots and not chosen.time.field:
        raise InputError("time slots need the field that holds the time: give --time FIELD")
    return revised(
        settings, streams=(chosen,), workers=workers, battery=revised(settings.battery, **battery)
    )


def _slots(
    slots: SlotSettings | None, length: str | None, target: str | None
) -> SlotSettings | None:
    if slots is None and length is not None:
        slots = validate(SlotSettings, {"length": length}, "--slots")
    if slots is None and target is not None:
        raise InputError("a slot target needs slots: give --slots DURATION")
    return slots and revised(slots, length=length, target=target)


def _choose(streams: Sequence[StreamSettings], name: str | None) -> StreamSettings:
    if name is None and len(streams) <= 1:
        return streams[0] if streams else StreamSettings(name="file")
    for stream in streams:
        if stream.name == name:
            return stream
    names = ", ".join(stream.name for stream in streams) or "there is none"
    raise InputError(f"choose one of the configuration's streams with --stream: {names}")
