import pytest

from tests.decoders.wire import write_schemas
from tests.services.web import Registry


@pytest.fixture(scope="session")
def schemas(tmp_path_factory):
    return write_schemas(tmp_path_factory.mktemp("schemas"))


@pytest.fixture
def registry():
    with Registry() as running:
        yield running
