"""What every section of the settings shares: strictness and durations."""

import math
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    model_validator,
)

from monitor.errors import InputError

_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1}
_PART = r"(\d{1,9}(?:\.\d+)?)(ms|[dhms])"


class Section(BaseModel):
    """A frozen group of settings in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
        hide_input_in_errors=True,
    )


class Abbreviated(Section):
    """A section that can be written as the value of its main key alone."""

    main_key: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | Section) else {cls.main_key: value}


def shaped(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"expected {expected}")
        return text

    return AfterValidator(check)


Url = Annotated[str, shaped(r"https?://[^\s/?#]+\S*", "a URL that starts with http:// or https://")]


def parse_duration(value: object) -> timedelta:
    """Read a duration written as Prometheus writes them.

    >>> parse_duration("1h30m").total_seconds()
    5400.0
    """
    if isinstance(value, timedelta):
        return value
    if not isinstance(value, str) or not re.fullmatch(f"(?:{_PART})+", value):
        raise ValueError("expected a duration with a unit, such as 500ms, 30s, 10m, 1h or 7d")
    parts = re.findall(_PART, value)
    return timedelta(milliseconds=sum(float(amount) * _UNITS[unit] for amount, unit in parts))


def parse_age(name: str, value: str | None) -> float:
    """In seconds, how far back the option of this name reaches. Without a value, all the way."""
    try:
        return math.inf if value is None else parse_duration(value).total_seconds()
    except (ValueError, OverflowError):
        raise InputError(f"{name}: expected a duration with a unit, such as 24h or 7d") from None


def format_duration(duration: timedelta) -> str:
    """Write a duration in the largest unit that holds it whole.

    >>> format_duration(timedelta(seconds=5400))
    '90m'
    """
    milliseconds = round(duration.total_seconds() * 1000)
    unit = next(unit for unit, length in _UNITS.items() if milliseconds % length == 0)
    return f"{milliseconds // _UNITS[unit]}{unit}" if milliseconds else "0s"


Duration = Annotated[
    timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration, when_used="json")
]
