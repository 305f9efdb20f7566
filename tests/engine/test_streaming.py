"""Long videos go from decoding to prefill a few slices at a time, with the same answers."""

import pytest

from tests.engine.traffic import (
    NO_CACHES,
    assert_same,
    cache_flag,
    cached_tokens,
    kv_flag,
    media,
    occupied,
    probe,
    refusal,
    serve,
    together,
    wait_until_idle,
)
from tests.models.qwen.oracle import QUESTION
from tests.support.drawing import drifting, save_clip

# With steps this small, a video of over about 160 tokens is streamed unless it can be cached.
SMALL_STEPS = ("--max-num-batched-tokens", 16)
NO_ENCODER_CACHE = ("--mm-processor-cache-gb", 0)
REUSE_ALL_TOKENS = {"video_reuse": True, "video_pruning_method": "none"}


@pytest.fixture(scope="module")
def gathering(qwen):
    """Its encoder cache has room, so it encodes each video before the prefill."""
    with serve(qwen) as server:
        yield server


@pytest.fixture(scope="module")
def streaming(qwen):
    with serve(qwen, *SMALL_STEPS, *NO_ENCODER_CACHE) as server:
        yield server


@pytest.fixture(scope="module")
def damaged_clip(long_clip):
    """Its index promises all frames, but the last ones are zeros."""
    content = bytearray(long_clip.read_bytes())
    start = content.index(b"mdat") - 4
    end = start + int.from_bytes(content[start : start + 4])
    first = start + (end - start) * 4 // 5
    content[first:end] = bytes(end - first)
    path = long_clip.with_name("damaged.mp4")
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("options", [{}, REUSE_ALL_TOKENS, {"n": 2}], ids=str)
def test_a_streamed_video_gives_the_same_answer(gathering, streaming, long_clip, photo, options):
    body = probe(long_clip, "and", photo, long_clip, QUESTION, cache_salt=str(options), **options)
    assert_same(streaming.chat(body), gathering.chat(body))
    wait_until_idle(streaming)


def test_a_second_question_encodes_only_what_the_prefix_cache_lacks(
    gathering, streaming, long_clip
):
    first = streaming.chat(probe(long_clip, QUESTION))
    second = streaming.chat(probe(long_clip, "And why?"))
    assert_same(second, gathering.chat(probe(long_clip, "And why?")))
    assert media(first, "patches_encoded") == media(first, "patches")
    assert media(second, "patches_encoded")[0] <= media(first, "patches")[0] / 40
    assert media(second, "changed_share") == media(first, "changed_share")


def test_requests_that_stream_one_video_at_once_share_its_pages(streaming, long_clip):
    replies = together(streaming, [probe(long_clip, QUESTION, cache_salt="together")] * 3)
    assert sorted(cached_tokens(reply) > 2000 for reply in replies) == [False, True, True]
    for reply in replies:
        assert_same(reply, replies[0])


def test_damage_that_shows_during_prefill_starts_the_prompt_again(
    gathering, streaming, long_clip, damaged_clip
):
    body = probe(damaged_clip, QUESTION)
    expected = gathering.chat(body)
    assert media(expected, "tokens") < media(gathering.chat(probe(long_clip, QUESTION)), "tokens")
    for _ in range(2):  # The second time, the prefix cache holds pages of both layouts.
        reply = streaming.chat(body)
        assert_same(reply, expected)
        assert reply["stillframe"]["warnings"] == expected["stillframe"]["warnings"]
    wait_until_idle(streaming)


def test_media_before_a_damaged_video_is_encoded_again(
    gathering, streaming, damaged_clip, clip, photo
):
    body = probe(photo, clip, damaged_clip, QUESTION, cache_salt="before the damage")
    reply = streaming.chat(body)
    assert_same(reply, gathering.chat(body))
    assert media(reply, "patches_encoded")[-1] > 0
    wait_until_idle(streaming)


def test_a_stream_finishes_when_others_want_its_pages(qwen, gathering, long_clip):
    body = probe(long_clip, QUESTION, max_tokens=100)
    expected = gathering.chat(body)
    with serve(qwen, *SMALL_STEPS, *NO_CACHES, *kv_flag(qwen, 2800)) as server:
        for reply in together(server, [body] * 3):
            assert_same(reply, expected)
        with occupied(server):
            assert_same(server.chat(body), expected)


@pytest.mark.parametrize("options", [{}, {"video_reuse": True}], ids=str)
def test_media_memory_does_not_grow_with_the_clip(qwen, tmp_path, options):
    """The memory that admission asks for shows in a refusal."""
    clip = save_clip(tmp_path / "640.mp4", drifting(640, size=(56, 56), seed=5), fps=2)
    limits = ("--media-memory", 1, "--max-model-len", 256 if options else 4096)
    with serve(qwen, *SMALL_STEPS, *limits, *cache_flag(0)) as server:
        short, long = (
            refusal(
                server,
                probe(clip, QUESTION, media_io_kwargs={"video": {"num_frames": n}}, **options),
            )
            for n in (128, 640)
        )
    assert "media needs" in short
    assert short == long
