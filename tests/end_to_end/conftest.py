import shutil
import subprocess

import pytest

from end_to_end.tiny_model import save_tiny_model
from harness.oracle import Oracle


@pytest.fixture(scope="session")
def tiny_model(real_model, tmp_path_factory):
    return save_tiny_model(real_model, tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_oracle(tiny_model):
    return Oracle(tiny_model)


@pytest.fixture
def model_copy(tiny_model, tmp_path):
    """A model that a test may damage."""
    return shutil.copytree(tiny_model, tmp_path / "model")


@pytest.fixture(scope="session")
def draw(tmp_path_factory):
    """Makes a file from one of FFmpeg's sources."""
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
