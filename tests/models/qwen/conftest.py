import functools
import shutil

import pytest

from tests.models.qwen.oracle import QwenOracle
from tests.models.qwen.tiny_qwen import FAMILIES, save_tiny_qwen
from tests.support.drawing import drifting, save_clip, save_photo


@pytest.fixture(params=FAMILIES)
def family(request):
    """A test narrows this by parametrizing `family` itself."""
    return request.param


@pytest.fixture(scope="session")
def model_of(tmp_path_factory):
    return functools.cache(lambda family: save_tiny_qwen(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="session")
def oracle_of():
    return functools.cache(QwenOracle)


@pytest.fixture
def model(model_of, family):
    return model_of(family)


@pytest.fixture
def oracle(oracle_of, model):
    return oracle_of(model)


@pytest.fixture
def model_copy(model, tmp_path):
    """A model that a test may change."""
    return shutil.copytree(model, tmp_path / "model")


@pytest.fixture(scope="session")
def media_folder(tmp_path_factory):
    """Not shared with other folders of tests, whose files have the same names."""
    return tmp_path_factory.mktemp("media")


@pytest.fixture(scope="session")
def photo(media_folder):
    """Five rows of tokens in every family."""
    return save_photo(media_folder / "photo.png", (200, 150))


@pytest.fixture(scope="session")
def even_photo(media_folder):
    """Six tokens by four in every family."""
    return save_photo(media_folder / "even.png", (180, 120), seed=1)


@pytest.fixture(scope="session")
def clip(media_folder):
    """Qwen samples 20 frames, so time is the longest M-RoPE axis and places the text after it."""
    return save_clip(media_folder / "clip.mp4", drifting(100, seed=2))


@pytest.fixture(scope="session")
def upright_clip(media_folder):
    """Qwen samples 16 frames, at a little under two a second."""
    return save_clip(media_folder / "upright.mp4", drifting(84, size=(120, 150), seed=3))
