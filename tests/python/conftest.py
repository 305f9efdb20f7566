import functools
import os
from pathlib import Path

import pytest

import stillframe
from tests.support.drawing import drifting, save_clip, save_photo


@pytest.fixture(scope="session")
def llm_of(long_model_of):
    """In float32, with small pools: several live at once."""

    @functools.cache
    def llm_of(family, **arguments):
        return stillframe.LLM(long_model_of(family), dtype="float32", threads=1, **arguments)

    return functools.partial(llm_of, max_model_len=8192, max_memory="1GiB")


@pytest.fixture
def model(long_model_of):
    return long_model_of("qwen2_5_vl")


@pytest.fixture
def llm(llm_of):
    return llm_of("qwen2_5_vl")


@pytest.fixture(scope="session")
def photo(tmp_path_factory):
    return save_photo(tmp_path_factory.mktemp("photo") / "photo.png", (200, 150))


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Gives 10 frames of its 50."""
    return save_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", drifting(50, seed=2))


@pytest.fixture
def script_environment():
    """For a Python process of its own, which finds the package where this one did."""
    return os.environ | {"PYTHONPATH": str(Path(stillframe.__file__).parents[1])}
