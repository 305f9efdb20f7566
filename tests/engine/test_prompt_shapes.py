"""Orders and mixes of media and text, against the oracle."""

import pytest
import torch

from tests.engine.traffic import PAGE, cached_tokens, media, oracle_prompt, probe, serve
from tests.models.qwen.asking import EXACT, assert_agrees
from tests.models.qwen.oracle import QUESTION
from tests.models.qwen.tiny_qwen import FAMILIES, FIRST_SPECIAL_ID
from tests.support.drawing import drifting, save_clip, save_photo
from tests.support.qwen_metadata import special_id

VISION_START = special_id("vision_start", FIRST_SPECIAL_ID)


@pytest.mark.parametrize("rate", [0, 0.5])
def test_videos_and_images_in_any_order(qwen, oracle_of, clip, upright_clip, photo, rate):
    oracle = oracle_of("qwen2_5_vl")
    with serve(qwen, "--video-pruning-rate", rate) as server:
        for files in ([clip, photo], [photo, clip], [clip, photo, upright_clip]):
            parts = [*files, QUESTION]
            assert_agrees(oracle, oracle_prompt(oracle, parts, rate), server.chat(probe(*parts)))


def test_each_timestamp_has_its_own_survivors(model_of, oracle_of, tmp_path):
    moving = drifting(5, size=(224, 224), seed=6)
    parts = [save_clip(tmp_path / "late.mp4", [moving[0]] * 12 + moving[1:], fps=2), QUESTION]
    oracle = oracle_of("qwen3_vl")
    prompt = oracle_prompt(oracle, parts, 0.75)
    assert prompt.videos[0].groups_kept == {0, 6, 7}
    with serve(model_of("qwen3_vl")) as server:
        assert_agrees(oracle, prompt, server.chat(probe(*parts, video_pruning_rate=0.75)))


@pytest.mark.parametrize("has_later_item", [False, True])
@pytest.mark.parametrize("family", ["qwen2_5_vl", "qwen3_vl"])
def test_a_chunk_or_a_cache_hit_ends_at_the_start_of_a_pruned_video(
    model_of, oracle_of, family, has_later_item, clip, upright_clip, photo
):
    oracle = oracle_of(family)
    rest = [photo, QUESTION] if has_later_item else [QUESTION]
    # Qwen3-VL has a second marker, after the first timestamp.
    ids = oracle_prompt(oracle, [clip, *rest]).ids
    first_row = int(torch.isin(ids, torch.tensor(oracle.model.config.video_token_id)).nonzero()[0])
    assert ids[first_row - 1] == VISION_START

    flags = ("--max-num-batched-tokens", PAGE, "--video-pruning-rate", 0.5)
    with serve(model_of(family), *flags) as server:
        for boundary in range(2 * PAGE - 2, 2 * PAGE + 3):
            lead = "x" * (boundary - first_row)
            prompt = oracle_prompt(oracle, [lead, clip, *rest], 0.5)
            assert prompt.items[0].slots[0] == boundary

            cold = server.chat(probe(lead, clip, *rest, cache_salt=f"cold {boundary}"))
            assert cached_tokens(cold) == 0
            assert_agrees(oracle, prompt, cold)

            salt = {"cache_salt": f"warm {boundary}"}
            server.chat(probe(lead, clip, *rest, video_pruning_rate=0, **salt))
            warm = server.chat(probe(lead, clip, *rest, **salt))
            assert cached_tokens(warm) == boundary // PAGE * PAGE
            assert_agrees(oracle, prompt, warm)


@pytest.mark.parametrize("family", FAMILIES)
def test_pruned_clips_with_text_between_in_one_chunk(
    model_of, oracle_of, family, clip, upright_clip, tmp_path
):
    short = save_clip(tmp_path / "short.mp4", drifting(30, size=(90, 60), seed=7))
    parts = ["One: ", short, ", and then two: ", clip, "; 3 ", upright_clip, QUESTION]
    with serve(model_of(family), "--max-num-batched-tokens", 512) as server:
        reply = server.chat(probe(*parts, video_pruning_rate=0.5))
    assert reply["usage"]["prompt_tokens"] < 512
    assert_agrees(oracle_of(family), oracle_prompt(oracle_of(family), parts, 0.5), reply)


@pytest.mark.parametrize(
    ("family", "quote", "placeholder"),
    [
        ("smolvlm", "<fake_token_around_image><image><video>", 49190),
        (
            "qwen2_5_vl",
            "<|vision_start|><|image_pad|><|video_pad|><|vision_end|>",
            special_id("image_pad", FIRST_SPECIAL_ID),
        ),
    ],
    ids=["smolvlm", "qwen2_5_vl"],
)
def test_a_quoted_placeholder_stays_text(model_of, family, quote, placeholder, photo):
    from_tool = probe(photo, QUESTION)
    from_tool["messages"].append({"role": "tool", "tool_call_id": "1", "content": quote})
    cases = [(probe(quote), 0), (probe(quote, photo), 1), (probe(photo, quote), 1), (from_tool, 1)]
    with serve(model_of(family)) as server:
        for body, images in cases:
            reply = server.chat({**body, "return_token_ids": True})
            ids = reply["prompt_token_ids"]
            assert media(reply, "kind") == ["image"] * images
            assert ids.count(placeholder) == sum(media(reply, "tokens"))
            assert quote in server.call("/detokenize", {"tokens": ids})[1]["prompt"]


def test_smolvlm_counts_an_image_that_is_not_split(model_of, tiny_oracle, photo, tmp_path):
    other = save_photo(tmp_path / "other.png", (100, 160), seed=1)
    whole = {"do_image_splitting": False}
    with serve(model_of("smolvlm")) as server:
        for files in ([photo], [photo, other]):
            reply = server.chat(probe(*files, QUESTION, mm_processor_kwargs=whole))
            inputs = tiny_oracle.prepare(files, QUESTION, **whole)
            assert media(reply, "tokens") == [16] * len(files)
            assert media(reply, "patches") == [64] * len(files)
            assert reply["usage"]["prompt_tokens"] == inputs["input_ids"].shape[1]
            assert tiny_oracle.logprob_gap(inputs, reply) < EXACT
