import json
import logging
import subprocess
import sys

from monitor.logs import BURST, PERIOD, RateLimit


def warning(created, **facts):
    return logging.makeLogRecord(
        {"levelno": logging.WARNING, "levelname": "WARNING", "msg": "Rejected", "created": created}
        | facts
    )


def test_each_cause_has_its_own_allowance_and_the_rest_is_counted():
    limit = RateLimit()
    assert sum(limit.filter(warning(n / 10, reason="tombstone")) for n in range(100)) == BURST
    assert limit.filter(warning(10, reason="invalid_json"))
    later = warning(PERIOD, reason="tombstone")
    assert limit.filter(later)
    assert later.suppressed == 100 - BURST


def logged(statements, terminal=False):
    program = f"""if True:
        import logging, sys, monitor.logs
        sys.stderr.isatty = lambda: {terminal}
        monitor.logs.configure_logging()
        {statements}
    """
    command = [sys.executable, "-c", program]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_a_terminal_gets_one_readable_line_without_the_datas_control_characters():
    output = logged(r"logging.warning('Rejected', extra={'group': 'north\n\x1b[2J'})", True)
    (line,) = output.splitlines()
    assert not line.startswith("{")
    assert "Rejected" in line
    assert "\x1b[2J" not in line


def test_a_pipe_gets_json():
    noise = "logging.getLogger('kafka.conn').error('noise')"
    own = "logging.getLogger('monitor.x').info('Took %d', 3, extra={'stream': 'edge'})"
    entry = json.loads(logged(f"{noise}; {own}"))
    assert entry.pop("timestamp").endswith("Z")
    assert entry == {"event": "Took 3", "level": "info", "stream": "edge"}
