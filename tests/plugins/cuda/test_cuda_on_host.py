"""The CUDA plugin's sources on the emulated card, through the command."""

import pytest

from tests.plugins.comparing import IN_FLOAT32, ask, assert_close, gaps
from tests.support.command import run

# Between log-probabilities. On these models, transformers in bfloat16 is up to 0.2 from float32.
CLOSE = 0.25


@pytest.fixture(scope="module")
def on_card(bin_folder):
    return "--platform-plugin", bin_folder / "cuda_on_host.so"


def test_conforms(on_card):
    result = run("platforms", *on_card, "--check", "cuda_on_host")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "passed all" in result.stderr
    assert "skip" not in result.stdout


@pytest.mark.parametrize("family", ["qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe", "gemma"])
def test_a_picture_gets_the_answer_of_float32(on_card, model_of, picture, family):
    model = model_of(family)
    assert_close(ask(model, [picture], *on_card), ask(model, [picture], *IN_FLOAT32), CLOSE)


def test_so_does_the_delta_rule(on_card, model_of, picture):
    """On this model, transformers in bfloat16 is up to 0.92 from float32."""
    model = model_of("qwen3_5_moe")
    assert_close(ask(model, [picture], *on_card), ask(model, [picture], *IN_FLOAT32), 0.92)


def test_so_does_a_clip_with_and_without_reuse(on_card, model_of, clip):
    def ask_both(*flags):
        flags = (*flags, "--video-pruning-method", "none")
        return [ask(model_of("qwen2_5_vl"), [clip], *flags, *on) for on in (on_card, IN_FLOAT32)]

    whole, whole_expected = ask_both("--no-video-reuse")
    reused, reused_expected = ask_both("--video-reuse")
    assert_close(whole, whole_expected, CLOSE)
    assert_close(reused, reused_expected, CLOSE)

    # The bound is tight enough to tell the two ways of encoding apart.
    assert max(gaps(reused, whole_expected)) > CLOSE
