import json
import logging
import subprocess
import sys

from monitor.logs import BURST, PERIOD, RateLimit, _formatter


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


def test_a_terminal_gets_one_readable_line_without_the_datas_control_characters():
    line = _formatter(True).format(warning(0, group="north\n\x1b[2J"))
    assert "Rejected" in line
    assert "\n" not in line
    assert "\x1b[2J" not in line


def test_a_pipe_gets_json():
    program = """if True:
        import logging, monitor.logs
        monitor.logs.configure_logging()
        logging.getLogger("kafka.conn").error("noise")
        logging.getLogger("monitor.x").info("Took %d", 3, extra={"stream": "edge"})
    """
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    entry = json.loads(output.stderr)
    assert entry.pop("timestamp").endswith("Z")
    assert entry == {"event": "Took 3", "level": "info", "stream": "edge"}
