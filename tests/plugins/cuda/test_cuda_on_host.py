"""The CUDA plugin's sources on the emulated card, through the command."""

import functools

import numpy as np
import pytest

from tests.models.qwen.tiny_qwen import save_tiny_qwen
from tests.support.command import run, run_json
from tests.support.drawing import CLIP_SIZE, save_clip, save_photo, texture

# Between log-probabilities. On these models, transformers in bfloat16 is up to 0.2 from float32.
CLOSE = 0.25
ON_REFERENCE = ("--device", "reference")


@pytest.fixture(scope="module")
def on_card(bin_folder):
    return "--platform-plugin", bin_folder / "cuda_on_host.so"


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    return functools.cache(lambda family: save_tiny_qwen(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    return save_photo(tmp_path_factory.mktemp("media") / "picture.png", (200, 150), seed=2)


@pytest.fixture
def clip(tmp_path):
    """A square crosses a still background."""
    frames = [np.array(texture(CLIP_SIZE)) for _ in range(40)]
    for i, frame in enumerate(frames):
        frame[30:50, 3 * i : 3 * i + 20] = 255
    return save_clip(tmp_path / "clip.mp4", frames)


def ask(model, file, *flags):
    limits = ("--max-tokens", 4, "--top-logprobs", 20)
    return run_json("ask", file, "What is here?", "--model", model, *limits, *flags)


def gaps(reply, expected):
    """For each step, until two tokens that nearly tie send the answers different ways."""
    steps = (each["choices"][0]["logprobs"]["content"] for each in (reply, expected))
    for ours, theirs in zip(*steps, strict=False):
        listed = {bytes(entry["bytes"]): entry["logprob"] for entry in theirs["top_logprobs"]}
        unlisted = min(listed.values())  # Or less.
        yield max(
            abs(entry["logprob"] - listed.get(bytes(entry["bytes"]), unlisted))
            for entry in ours["top_logprobs"]
        )
        if ours["bytes"] != theirs["bytes"]:
            return


def assert_close(reply, expected):
    found = list(gaps(reply, expected))
    assert len(found) > 1, "no step of generation was compared"
    assert max(found) < CLOSE


def test_conforms(on_card):
    result = run("platforms", *on_card, "--check", "cuda_on_host")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "passed all" in result.stdout + result.stderr


@pytest.mark.parametrize("family", ["qwen2_5_vl", "qwen3_vl"])
def test_a_picture_gets_the_answer_of_the_reference(on_card, model_of, picture, family):
    model = model_of(family)
    assert_close(ask(model, picture, *on_card), ask(model, picture, *ON_REFERENCE))


def test_so_does_a_clip_with_and_without_reuse(on_card, model_of, clip):
    def ask_both(*flags):
        flags = (*flags, "--video-pruning-method", "none")
        return [ask(model_of("qwen2_5_vl"), clip, *flags, *on) for on in (on_card, ON_REFERENCE)]

    whole, whole_expected = ask_both("--no-video-reuse")
    reused, reused_expected = ask_both("--video-reuse")
    assert_close(whole, whole_expected)
    assert_close(reused, reused_expected)

    # The bound is tight enough to tell the two ways of encoding apart.
    assert max(gaps(reused, whole_expected)) > CLOSE
