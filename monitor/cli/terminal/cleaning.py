"""The summary of a cleaning as text."""

from pathlib import Path

from monitor.cleaning.summary import Summary
from monitor.cli.terminal.layout import CLASSES_SHOWN, console, plain, table
from monitor.detection.incident import Cause
from monitor.wording import percent


def print_summary(summary: Summary, out: Path, drop: bool) -> None:
    screen, totals = console(), summary.verdicts
    grid = table("label", "records", *totals)
    for name, own in list(summary.classes.items())[:CLASSES_SHOWN]:
        grid.add_row(plain(name), *(f"{count:,}" for count in (sum(own.values()), *own.values())))
    if (more := len(summary.classes) - CLASSES_SHOWN) > 0:
        grid.add_row(f"and {more} more")
    for reason, count in summary.unread.items():
        grid.add_row(f"({reason})", f"{count:,}", "0", "0", f"{count:,}")
    rows = sum(totals.values())
    grid.add_row("all", *(f"{count:,}" for count in (rows, *totals.values())), style="bold")
    screen.print(grid)
    for (old, new), count in list(summary.changes.items())[:10]:
        causes = "".join(map(_sentence, summary.causes.get((old, new), ())[:3]))
        line = f"{count:,} labelled {plain(new)} look like {plain(old)}.{causes}"
        screen.print(line, soft_wrap=True)
    written = rows - drop * totals["suspect"]
    left_out = f", and left out {totals['suspect']:,} suspects" if drop else ""
    screen.print(f"Wrote {written:,} rows to {plain(str(out))}{left_out}.", soft_wrap=True)


def _sentence(cause: Cause) -> str:
    verb = "used to have" if cause.kind == "lost" else "have"
    return f" {percent(cause.share)} {verb} {plain(cause.field)} {plain(cause.value)}."
