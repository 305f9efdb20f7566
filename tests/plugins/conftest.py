import functools

import numpy as np
import pytest

from tests.models.gemma.tiny_gemma import save_tiny_gemma
from tests.models.gemma.tiny_gemma4 import KINDS, save_tiny_gemma4
from tests.models.nemotron.tiny_nemotron import save_tiny_nemotron
from tests.models.qwen.tiny_qwen import EVERY_EXPERT, save_tiny_qwen
from tests.support.drawing import CLIP_SIZE, save_clip, save_photo, texture


@pytest.fixture(scope="session")
def model_of(request, tmp_path_factory):
    """Returns a tiny model of a family in `comparing.FAMILIES`."""

    @functools.cache
    def model_of(family):
        if family == "smolvlm":
            return request.getfixturevalue("tiny_model")
        folder = tmp_path_factory.mktemp(family)
        if family in KINDS:
            return save_tiny_gemma4(folder, family)
        if save := {"gemma": save_tiny_gemma, "nemotron": save_tiny_nemotron}.get(family):
            return save(folder)
        # With random weights, a token that rounding sent to another expert would change everything.
        return save_tiny_qwen(family, folder, text=EVERY_EXPERT if "moe" in family else None)

    return model_of


@pytest.fixture(scope="session")
def picture(tmp_path_factory):
    return save_photo(tmp_path_factory.mktemp("media") / "picture.png", (200, 150), seed=2)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A square crosses a still background."""
    frames = [np.array(texture(CLIP_SIZE)) for _ in range(40)]
    for i, frame in enumerate(frames):
        frame[30:50, 3 * i : 3 * i + 20] = 255
    return save_clip(tmp_path_factory.mktemp("media") / "clip.mp4", frames)
