"""Fields that the settings, or their names, rule out before any value is seen."""

import logging
import re
from collections.abc import Iterable
from difflib import get_close_matches

from monitor.config.field_names import name_key
from monitor.config.records import RecordSettings
from monitor.records.names import NEVER_FEATURES, Role, role_of

log = logging.getLogger(__name__)


def exclusion(name: str, settings: RecordSettings) -> str | None:
    """Why the settings or its name rule a field out."""
    if any(covers(pattern, name) for pattern in settings.features.ignore):
        return "configured"
    if settings.slots:
        return None
    role = role_of(name)
    if settings.relates_records and name_key(name) == name_key(settings.entity or ""):
        return role.value if role in NEVER_FEATURES else "entity"
    if settings.features.use:
        listed = any(covers(pattern, name) for pattern in settings.features.use)
        return None if listed else "not listed"
    if name_key(name) == name_key(settings.time.field or ""):
        return Role.TIME.value
    if role in NEVER_FEATURES:
        return role.value
    is_id = role is Role.UNKNOWN and name_key(name) in map(name_key, settings.id.fields)
    return Role.IDENTIFIER.value if is_id else None


def covers(pattern: str, name: str) -> bool:
    """
    >>> covers("QoF_*", "qof_audio"), covers("alert", "alert.action"), covers("id", "idle")
    (True, True, False)
    """
    expression = ".*".join(map(re.escape, name_key(pattern).split("*")))
    return re.fullmatch(rf"{expression}(\..*)?", name_key(name), re.DOTALL) is not None


def warn_of_unknown_names(settings: RecordSettings, names: Iterable[str]) -> None:
    """A misspelt name in `ignore` lets a leak through."""
    names = list(names)
    for setting, patterns in (("ignore", settings.features.ignore), ("use", settings.features.use)):
        for pattern in patterns:
            if not any(covers(pattern, name) for name in names):
                close = get_close_matches(pattern, names)
                hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
                log.warning("there is no field %r to %s.%s", pattern, setting, hint)
