"""Structured logs on standard error: readable on a terminal, JSON otherwise.

Modules log through the standard library, with their facts in `extra`.
"""

import functools
import logging
import sys
import threading
from dataclasses import dataclass

BURST = 5
PERIOD = 60.0


@dataclass
class _Allowance:
    since: float
    seen: int = 0


class RateLimit(logging.Filter):
    """Passes `BURST` warnings per cause and `PERIOD`. The next to pass says how many were held.

    A cause is one line of code with one `stream` and `reason`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._causes: dict[tuple[object, ...], _Allowance] = {}
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        facts = vars(record)
        cause = (record.pathname, record.lineno, facts.get("stream"), facts.get("reason"))
        with self._lock:
            allowance = self._causes.setdefault(cause, _Allowance(record.created))
            if abs(record.created - allowance.since) >= PERIOD:
                if allowance.seen > BURST:
                    record.suppressed = allowance.seen - BURST
                allowance.since, allowance.seen = record.created, 0
            allowance.seen += 1
            return allowance.seen <= BURST


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Standard error is looked up each time, because a progress bar swaps it.
        try:
            sys.stderr.write(_formatter(sys.stderr.isatty()).format(record) + "\n")
            sys.stderr.flush()
        except OSError:  # a full disk or a closed pipe must not stop the work
            self.handleError(record)


@functools.cache
def _formatter(terminal: bool) -> logging.Formatter:
    """Built for the first line, so that a command which logs nothing imports nothing."""
    from structlog import dev, processors, stdlib

    # Plain tracebacks: the fancy ones show local variables, which may hold secrets.
    readable = dev.ConsoleRenderer(exception_formatter=dev.plain_traceback, pad_event_to=0)
    return stdlib.ProcessorFormatter(
        processors=[
            stdlib.add_log_level,
            stdlib.ExtraAdder(),
            processors.TimeStamper(fmt="%H:%M:%S" if terminal else "iso", utc=not terminal),
            stdlib.ProcessorFormatter.remove_processors_meta,
            *([readable] if terminal else [processors.format_exc_info, processors.JSONRenderer()]),
        ]
    )


def configure_logging() -> None:
    handler = _Handler()
    handler.addFilter(RateLimit())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("monitor").setLevel(logging.INFO)
    # Runs that overlap are counted instead, and the Kafka source reports its faults in plain words.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    logging.getLogger("kafka").propagate = False
    logging.getLogger("kafka").addHandler(logging.NullHandler())
