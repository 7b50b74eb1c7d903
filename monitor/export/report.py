"""The status page's views as one self-contained HTML file, or as a notebook's output."""

from collections.abc import Sequence

from monitor.assessment import Assessment
from monitor.comparison.result import Comparison
from monitor.export.charts import ROC_ACROSS, ROC_DOWN, roc_line
from monitor.export.html import Card, render
from monitor.export.snapshot import WindowStatus


def render_report(title: str, statuses: Sequence[WindowStatus], notes: Sequence[str] = ()) -> str:
    """Each window is named by what sets it apart from the others."""
    parts = [
        part
        for part in ("stream", "window", "group")
        if len({getattr(status.assessment, part) for status in statuses}) > 1
    ]
    cards = list(map(Card.of, statuses))
    return render("report.html", title=title, cards=cards, parts=parts, notes=notes)


def render_comparison(title: str, comparison: Comparison) -> str:
    axes = {"across": ROC_ACROSS.marks(), "down": ROC_DOWN.marks()}
    return render("comparison.html", title=title, comparison=comparison, roc_line=roc_line, **axes)


def render_fragment(assessment: Assessment, score_floor: float = WindowStatus.score_floor) -> str:
    """The verdict, the p-values and the chart, styled so that the rest of a page is untouched."""
    return render("fragment.html", card=Card.of(WindowStatus(assessment, score_floor=score_floor)))
