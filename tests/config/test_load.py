from datetime import timedelta

import pytest

from monitor.config.load import load_settings
from monitor.errors import InputError

STREAM = """
streams:
  - name: edge-1
    kafka: {bootstrap_servers: [127.0.0.1:9092], topics: [flows]}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **environment):
        (tmp_path / "config.yaml").write_text(text, encoding=encoding)
        return load_settings(tmp_path / "config.yaml", environment)

    return load


def test_defaults(load):
    settings = load(STREAM)
    (window,) = settings.streams[0].windows
    assert settings.listen == "127.0.0.1:9464"
    assert (window.size, window.step) == (timedelta(minutes=10), timedelta(minutes=1))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(load, encoding):
    assert load(STREAM.replace("\n", "\r\n"), encoding) == load(STREAM)


def test_the_environment_overrides_the_file(load):
    settings = load(
        STREAM + "battery: {resamples: 50, folds: 3}",
        LABELMON_BATTERY__RESAMPLES="19",
        LABELMON_LISTEN="127.0.0.1:1",
        LABELMON_STREAMS__0__KAFKA__TOPICS="[a, b]",
        LABELMON_STREAMS__EDGE_1__GROUP_BY="sensor",
        LABELMON_PORT="set by Kubernetes",
    )
    assert (settings.battery.resamples, settings.battery.folds) == (19, 3)
    assert settings.listen == "127.0.0.1:1"
    assert settings.streams[0].kafka.topics == ("a", "b")
    assert settings.streams[0].group_by == "sensor"


@pytest.mark.parametrize("variable", ["LABELMON_BATERY__FOLDS", "LABELMON_STREAMS__CORE__LABEL"])
def test_a_misspelt_variable_is_an_error(load, variable):
    with pytest.raises(InputError, match=r"batery: unknown key|does not name a setting"):
        load(STREAM, **{variable: "3"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STREAM + "    lable: x", "streams.0.lable: unknown key"),
        (STREAM + "    windows: [{size: 10m, step: 500}]", "both be counts or both be durations"),
        (STREAM + "    windows: [{size: 10m, step: 3m}]", "whole multiple"),
        (STREAM + "    windows: [{size: 30d, step: 1s}]", "at most 1440 steps"),
        (STREAM + "    windows: [{size: 0, step: 0}]", "above zero"),
        (STREAM + "    windows: [{size: ten, step: 1m}]", "such as 500ms"),
        (STREAM + "    windows: [{name: a}, {name: a}]", "two windows are named 'a'"),
        (STREAM + STREAM, "line 6: not valid YAML: streams is given twice"),
        (STREAM + "    windows: [{name: two words}]", "without spaces"),
        ("- a list", "key: value"),
    ],
)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("line", ["sasl_password: 'hunter2", "sasl_pasword: hunter2"])
def test_a_message_never_quotes_a_value(load, line):
    with pytest.raises(InputError) as refusal:
        load(f"streams:\n  - name: a\n    kafka:\n      {line}\n")
    assert "hunter2" not in str(refusal.value)
