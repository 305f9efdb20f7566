import functools
import shutil

import pytest
import torch

from end_to_end.tiny_model import edit_json
from qwen.drawing import drifting, save_clip, save_photo
from qwen.qwen_oracle import QwenOracle
from qwen.tiny_qwen import save_tiny_qwen

# `traffic` is imported relatively, since `serving` names the benchmark.
pytest.register_assert_rewrite("qwen.asking", f"{__package__}.traffic")

# An answer that runs to the end of this context would outlast any test.
LONG_CONTEXT = 2**18


@pytest.fixture(scope="module", autouse=True)
def one_torch_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def model_of(request, tmp_path_factory):
    """A tiny model of a Qwen family, or of "smolvlm", with a long context."""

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
def oracle_of(model_of):
    return functools.cache(lambda family: QwenOracle(model_of(family)))


@pytest.fixture(scope="session")
def qwen(model_of):
    return model_of("qwen2_5_vl")


@pytest.fixture(scope="session")
def media_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("media")


@pytest.fixture(scope="session")
def photo(media_folder):
    """Six tokens by four in every Qwen family."""
    return save_photo(media_folder / "photo.png", (180, 120))


@pytest.fixture(scope="session")
def clip(media_folder):
    """Gives Qwen 12 frames, and so 90 tokens."""
    return save_clip(media_folder / "clip.mp4", drifting(60, seed=2))


@pytest.fixture(scope="session")
def upright_clip(media_folder):
    return save_clip(media_folder / "upright.mp4", drifting(44, size=(120, 150), seed=3))


@pytest.fixture(scope="session")
def long_clip(media_folder):
    """Gives Qwen2.5-VL 80 frames, and so 2560 tokens."""
    return save_clip(media_folder / "long.mp4", drifting(80, size=(224, 224), seed=4), fps=2)
