"""The services as pytest fixtures. `tests/conftest.py` loads this as a plugin."""

import os
from contextlib import ExitStack

import pytest

from tests.services.broker import Broker
from tests.services.monitoring import Alertmanager, Prometheus, Webhook
from tests.services.process import MissingToolError


def need(make, *arguments, **options):
    """Call `make`. If it lacks a tool, the test fails in CI and is skipped elsewhere."""
    try:
        return make(*arguments, **options)
    except MissingToolError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with need(Broker, tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def webhook():
    with Webhook() as running:
        yield running


@pytest.fixture
def alertmanager(tmp_path, webhook):
    with need(Alertmanager, tmp_path / "alertmanager", webhook) as running:
        yield running


@pytest.fixture
def start_prometheus(tmp_path):
    """`start_prometheus(targets, rules=(), alertmanager=None)`."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            need(Prometheus, tmp_path / "prometheus", *arguments, **options)
        )
