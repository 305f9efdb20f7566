import functools
import shutil

import pytest


@pytest.fixture(scope="session")
def example(bin_folder):
    return bin_folder / "example.so"


@pytest.fixture(scope="session")
def altered(bin_folder, tmp_path_factory):
    """Returns the example plugin with one change, which altered_plugin.cpp picks by file name."""
    folder = tmp_path_factory.mktemp("altered")
    return functools.cache(
        lambda name: shutil.copy(bin_folder / "altered_plugin.so", folder / f"{name}.so")
    )


@pytest.fixture(scope="session")
def weightless(qwen, tmp_path_factory):
    """A model without its weights, to show that an error comes before they are loaded."""
    folder = tmp_path_factory.mktemp("weightless") / "model"
    return shutil.copytree(qwen, folder, ignore=shutil.ignore_patterns("*.safetensors"))


@pytest.fixture(scope="session")
def still_clip(draw):
    """A small square moves, and the rest stands still."""
    scene = "smptebars=size=336x224:rate=2:duration=4[scene];color=red:size=20x20:rate=2[square];"
    source = scene + "[scene][square]overlay=x=t*20:y=30:shortest=1"
    return draw("moving-square.mp4", source, "-qp", "0", "-pix_fmt", "yuv420p")
