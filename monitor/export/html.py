"""The templates that the status page, the reports and notebooks share."""

import base64
import hashlib
from dataclasses import dataclass
from importlib.resources import files
from typing import Self

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from monitor import __version__, wording
from monitor.export import incident_text
from monitor.export.charts import HistoryChart, PermutationChart
from monitor.export.learners import legend
from monitor.export.privacy import HIDDEN
from monitor.export.snapshot import WindowStatus
from monitor.export.suspects import likeliest
from monitor.export.verdict import (
    POOR_CLASS_MISLABEL_RATIO,
    Verdict,
    is_blind,
    smallest_level,
    verdict,
)

_FOLDER = files(__package__) / "templates"
STYLE = Markup((_FOLDER / "style.css").read_text("utf-8"))
SCRIPT = Markup((_FOLDER / "refresh.js").read_text("utf-8"))


@dataclass(frozen=True)
class Card:
    """One window as the templates show it."""

    status: WindowStatus
    verdict: Verdict
    history: HistoryChart | None
    chart: PermutationChart | None

    @classmethod
    def of(cls, status: WindowStatus, alerts_told: bool = True) -> Self:
        assessment, settings = status.assessment, status.settings
        step = settings.stride if settings and settings.timed else None
        return cls(
            status,
            verdict(assessment, status.score_floor, alerts_told),
            HistoryChart(status.history, step) if len(status.history) > 1 else None,
            PermutationChart(assessment.battery) if assessment.battery else None,
        )


def render(template: str, **context: object) -> str:
    return _ENVIRONMENT.get_template(template).render(context)


def source_hash(inline: str) -> str:
    """How a Content-Security-Policy names one inline script or style sheet."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def _decimal(value: float | None, digits: int = 2) -> str:
    return wording.UNKNOWN if value is None else f"{value:z.{digits}f}"


_ENVIRONMENT = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENVIRONMENT.globals |= {
    "style": STYLE,
    "version": __version__,
    "unknown": wording.UNKNOWN,
    "hidden": HIDDEN,
    "poor_class": POOR_CLASS_MISLABEL_RATIO,
    "incident_text": incident_text,
    "learner_legend": legend,
}
_ENVIRONMENT.filters |= {
    "percent": wording.percent,
    "exact_percent": wording.exact_percent,
    "moment": wording.moment,
    "span": wording.span,
    "decimal": _decimal,
    "thousands": "{:,}".format,
    "words": lambda key: key.replace("_", " "),
    "counted": wording.counted,
    "sentence": wording.sentence,
    "likeliest": likeliest,
    "is_blind": is_blind,
    "smallest_level": smallest_level,
}
