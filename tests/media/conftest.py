import pytest

from media.driver import Driver


@pytest.fixture
def media(bin_folder, tmp_path):
    return Driver(bin_folder / "media_driver", tmp_path)
