"""The configs, templates and tensor lists of Qwen's releases. See `published_files`."""

import os
import re

import pytest
from transformers import AutoProcessor

from tests.models.qwen.asking import ask, assert_agrees
from tests.models.qwen.oracle import QUESTION, QwenOracle, process
from tests.models.qwen.published_files import (
    VARIABLE,
    listed_tensors,
    releases,
    save_metadata,
    save_shrunk,
)
from tests.support.checkpoint_files import tensor_names
from tests.support.command import refusal, run_json
from tests.support.drawing import drifting, save_clip, save_photo

pytestmark = pytest.mark.skipif(VARIABLE not in os.environ, reason=f"{VARIABLE} is not set")


@pytest.fixture(
    scope="module",
    params=releases(),
    ids=lambda release: f"{release[0].parent.name}-{release[1].stem}",
)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def metadata(release, tmp_path_factory):
    return save_metadata(*release, tmp_path_factory.mktemp("published"))


@pytest.fixture(scope="module")
def large_media(media_folder):
    """The photo is over Qwen2's limit for an image, and the clip over Qwen3's for a video."""
    return [
        save_photo(media_folder / "camera.jpg", (4400, 3000)),
        save_photo(media_folder / "icon.png", (30, 20)),
        save_clip(media_folder / "full-hd.mp4", drifting(1, size=(1920, 1080)) * 13, fps=2),
    ]


def test_the_folder_holds_releases():
    assert releases()


def test_token_counts_at_full_size(metadata, large_media):
    processor = AutoProcessor.from_pretrained(metadata)
    for file in large_media:
        ids = process(processor, [file])[0]["input_ids"][0].tolist()
        visual = ids.count(processor.image_token_id) + ids.count(processor.video_token_id)
        assert run_json("inspect", file, "--model", metadata)["tokens"] == visual

        # With no weights, only this refusal tells the length of the whole prompt.
        line = refusal("ask", file, QUESTION, "--model", metadata, "--max-model-len", 8)
        assert re.search(rf"\b{len(ids)} tokens", line)


def test_answers_with_narrower_layers(release, metadata, clip, photo, tmp_path):
    model = save_shrunk(metadata, tmp_path / "model")
    assert tensor_names(model) == listed_tensors(release[0])
    oracle = QwenOracle(model)
    for files, rate in [([], 0), ([photo, clip], 0), ([clip, photo], 0.75)]:
        completion = ask(model, files, "--video-pruning-rate", rate)
        assert_agrees(oracle, oracle.prompt(files).with_evs(rate), completion)
