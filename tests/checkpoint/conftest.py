import pytest

from tests.checkpoint.driver import Driver
from tests.checkpoint.mock_hub import MockHub
from tests.checkpoint.sample import FILES, MODEL


@pytest.fixture
def hub():
    with MockHub() as hub:
        hub.publish(MODEL, FILES)
        yield hub


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def cached_model(home):
    """The sample model's folder in the cache."""
    return home / "hub" / "models--owner--model"


@pytest.fixture
def driver(bin_folder, hub, home):
    return Driver(bin_folder / "checkpoint_driver", hub.environment(home), MODEL)
