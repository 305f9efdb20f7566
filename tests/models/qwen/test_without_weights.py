"""What works from a checkpoint's small files alone: dummy weights, and the estimate."""

import math
import re

import pytest

from tests.models.qwen.asking import ask, logprobs, processor_flag
from tests.support.command import refusal, run
from tests.support.drawing import save_photo
from tests.support.qwen_metadata import save_qwen2_5_vl


@pytest.fixture
def weightless(model_copy):
    (model_copy / "model.safetensors").unlink()
    return model_copy


@pytest.mark.parametrize("quantization", ["none", "int8"])
def test_dummy_weights(weightless, oracle, clip, photo, quantization):
    flags = ("--load-format", "dummy", "--video-pruning-rate", 0.75)
    completion = ask(weightless, [clip, photo], *flags, quantization=quantization)
    prompt = oracle.prompt([clip, photo]).with_evs(0.75)
    assert completion["usage"]["prompt_tokens"] == int(prompt.kept.sum())
    likeliest = [entry["logprob"] for entry in logprobs(completion)[0]["top_logprobs"]]
    assert all(map(math.isfinite, likeliest))
    assert len(set(likeliest)) > 1


def test_missing_weights_are_never_made_up(weightless):
    assert "safetensors" in refusal("ask", "Hi", "--model", weightless)


@pytest.fixture(scope="module")
def notes_for_a_phone_photo(tmp_path_factory):
    """The model has no weights, so any note comes before they are loaded."""
    folder = tmp_path_factory.mktemp("estimate")
    model = save_qwen2_5_vl(folder / "model")
    photo = save_photo(folder / "phone.jpg", (4032, 3024))

    def notes(*flags):
        result = run("ask", photo, "Why?", "--model", model, "--threads", 1, *flags)
        assert result.returncode == 1
        assert "safetensors" in result.stderr.splitlines()[-1]
        return [line for line in result.stderr.splitlines() if line.startswith("note:")]

    return notes


def test_long_work_is_announced_with_its_remedy(notes_for_a_phone_photo):
    [note] = notes_for_a_phone_photo()
    photo_tokens = (4032 // 28) * (3024 // 28)
    tokens = int(re.search(r"(\d+) tokens", note)[1])
    assert photo_tokens <= tokens < photo_tokens + 50
    assert re.search(r"\d (s|seconds|min|minutes|h|hours)\b", note)
    assert "max_pixels" in note


def test_the_remedy_ends_the_note(notes_for_a_phone_photo):
    assert notes_for_a_phone_photo(*processor_flag(max_pixels=4 * 28**2)) == []
