import functools

import pytest

from tests.models.qwen.oracle import QwenOracle
from tests.support.drawing import drifting, save_clip, save_photo


@pytest.fixture(scope="session")
def model_of(long_model_of):
    return long_model_of


@pytest.fixture(scope="session")
def oracle_of(model_of):
    return functools.cache(lambda family: QwenOracle(model_of(family)))


@pytest.fixture(scope="session")
def media_folder(tmp_path_factory):
    """Not shared with other folders of tests, whose files have the same names."""
    return tmp_path_factory.mktemp("media")


@pytest.fixture(scope="session")
def photo(media_folder):
    """Six tokens by four in every Qwen family."""
    return save_photo(media_folder / "photo.png", (180, 120))


@pytest.fixture(scope="session")
def clip(media_folder):
    """Qwen samples 12 frames, which make 90 tokens."""
    return save_clip(media_folder / "clip.mp4", drifting(60, seed=2))


@pytest.fixture(scope="session")
def upright_clip(media_folder):
    return save_clip(media_folder / "upright.mp4", drifting(44, size=(120, 150), seed=3))


@pytest.fixture(scope="session")
def long_clip(media_folder):
    """Qwen2.5-VL samples 80 frames, which make 2560 tokens."""
    return save_clip(media_folder / "long.mp4", drifting(80, size=(224, 224), seed=4), fps=2)
