"""The console, the tables and the colours that all results share."""

from rich import box
from rich.console import Console
from rich.table import Table

from monitor.wording import quoted

COLOURS = {"alerting": "red", "poor": "red", "not_judged": "", "fair": "yellow", "good": "green"}
CLASSES_SHOWN = 25


def console() -> Console:
    """Names from the data are never read as markup."""
    return Console(markup=False, highlight=False, emoji=False)


def table(first: str, *numeric: str, title: str | None = None) -> Table:
    grid = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    grid.add_column(first, overflow="fold")
    for header in numeric:
        grid.add_column(header, justify="right", no_wrap=True)
    return grid


def plain(name: str) -> str:
    """A name from the data, quoted only if it holds more than printable text."""
    return name if name.isprintable() else quoted(name)
