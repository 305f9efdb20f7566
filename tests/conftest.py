"""Fixtures for all folders.

Each imports torch or transformers only when it runs, so that tests that need neither start at once.
"""

import functools
import gc
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import DEFAULT_MODEL, ROOT
from tests.support.command import BIN_FOLDER

# Tests run in parallel, so PyTorch and NumPy get one thread. Stillframe does not read this.
os.environ.update(OMP_NUM_THREADS="1")
# The tests are of the CPU, even where `make plugins` has given the command a GPU.
os.environ.update(STILLFRAME_PLUGINS="")

pytest.register_assert_rewrite(
    "tests.engine.traffic",
    "tests.models.asking",
    "tests.models.stored.comparing",
    "tests.models.qwen.asking",
    "tests.plugin.answers",
    "tests.plugins.comparing",
    "tests.prune.reuse.asking",
    "tests.python.asking",
)

# A request that generates until this context is full outlasts any test.
LONG_CONTEXT = 2**18


@pytest.hookimpl(wrapper=True)
def pytest_collection(session):
    """Keeps the garbage collector from scanning torch and transformers again and again, which
    would double the time that they take to import."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()
        session.config.add_cleanup(gc.unfreeze)


@pytest.fixture(scope="session")
def bin_folder():
    """Where the command and the test drivers were built."""
    return BIN_FOLDER.resolve()


@pytest.fixture(scope="session")
def real_metadata():
    """A folder with the default model's configs, tokenizer and chat template."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(DEFAULT_MODEL, allow_patterns=["*.json"]))


@pytest.fixture(scope="session")
def real_model():
    """A folder with all of the default model, weights included."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(DEFAULT_MODEL, allow_patterns=["*.json", "*.safetensors"]))


@pytest.fixture(scope="session")
def tiny_model(real_metadata, tmp_path_factory):
    """A folder with a small SmolVLM that has random weights."""
    from tests.models.smolvlm.tiny_smolvlm import save_tiny_model

    return save_tiny_model(real_metadata, tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_oracle(tiny_model):
    from tests.support.oracle import Oracle

    return Oracle(tiny_model)


@pytest.fixture
def model_copy(tiny_model, tmp_path):
    """A model that a test may damage."""
    return shutil.copytree(tiny_model, tmp_path / "model")


@pytest.fixture(scope="session")
def draw(tmp_path_factory):
    """Makes an image or a video from one of FFmpeg's lavfi sources."""
    folder = tmp_path_factory.mktemp("media")

    def draw(name, source, *options):
        command = ["ffmpeg", "-v", "error", "-y", "-f", "lavfi", "-i", source, *options]
        subprocess.run([*command, folder / name], check=True)
        return folder / name

    return draw


@pytest.fixture(scope="session")
def photo(draw):
    return draw("photo.png", "mandelbrot=size=300x200", "-frames:v", "1", "-pix_fmt", "rgb24")


@pytest.fixture(scope="session")
def clip(draw):
    source = "testsrc2=size=320x180:rate=10:duration=6"
    return draw("clip.mp4", source, "-pix_fmt", "yuv420p", "-movflags", "+faststart")


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Twenty seconds in which something moves twice. The movement is seen to end a sample after the
    visitor has gone, so its events are from 4 to 8 s and from 13 to 16 s."""
    from tests.support.cameras import draw_scene

    return draw_scene(tmp_path_factory.mktemp("scene") / "scene.mp4", 20, [(4, 7), (13, 15)])


@pytest.fixture(scope="session")
def truck(tmp_path_factory):
    """The clip of `make run`."""
    file = tmp_path_factory.mktemp("truck") / "truck.mp4"
    subprocess.run([ROOT / "scripts" / "draw-truck", file], check=True)
    return file


@pytest.fixture(scope="session")
def long_model_of(request, tmp_path_factory):
    """Returns a tiny model with a long context, given "smolvlm" or a Qwen family's name."""
    from tests.models.qwen.tiny_qwen import save_tiny_qwen
    from tests.support.checkpoint_files import edit_json

    @functools.cache
    def model_of(family):
        folder = tmp_path_factory.mktemp(family)
        if family == "smolvlm":
            shutil.copytree(request.getfixturevalue("tiny_model"), folder, dirs_exist_ok=True)
        else:
            save_tiny_qwen(family, folder)
        edit_json(
            folder / "config.json",
            lambda config: config["text_config"].update(max_position_embeddings=LONG_CONTEXT),
        )
        return folder

    return model_of


@pytest.fixture(scope="session")
def qwen(long_model_of):
    return long_model_of("qwen2_5_vl")
