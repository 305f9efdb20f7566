import functools
import os
from pathlib import Path

import pytest

import stillframe
from tests.support.drawing import drifting, save_clip, save_photo


@pytest.fixture(scope="session")
def llm_of(long_model_of):
    """Returns a float32 engine with little memory, since several of them live at once."""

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
    """Qwen samples 10 of its 50 frames."""
    return save_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", drifting(50, seed=2))


@pytest.fixture
def script_environment():
    """For a script that imports the same package as this process, with OpenMP's defaults."""
    usual = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    return usual | {"PYTHONPATH": str(Path(stillframe.__file__).parents[1])}
