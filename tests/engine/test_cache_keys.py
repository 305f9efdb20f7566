"""A cache never answers for other media, or for the same bytes with other options."""

import numpy as np
import pytest
from PIL import Image

from tests.engine.traffic import (
    NO_CACHES,
    PAGE,
    TOKEN_AREA,
    assert_differs,
    assert_same,
    cached_tokens,
    media,
    probe,
    serve,
)
from tests.models.qwen.oracle import QUESTION
from tests.support.drawing import save_clip, texture


def assert_kept_apart(model, bodies):
    """Returns the replies of a server that meets each body after all those before it."""
    with serve(model, *NO_CACHES) as forgetful, serve(model) as server:
        replies = list(map(server.chat, bodies))
        for index, (body, reply) in enumerate(zip(bodies, replies, strict=True)):
            assert_same(reply, forgetful.chat(body))
            for earlier in replies[:index]:
                assert_differs(reply, earlier)
            again = server.chat(body)
            assert_same(again, reply)
            assert cached_tokens(again) > cached_tokens(reply)
    return replies


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl", "qwen3_vl"])
def test_a_blue_clip_reuses_only_the_text_before_a_red_one(model_of, family, tmp_path):
    lead = "Here is a clip, and I would like you to look at it with some care. " * 2
    clips = [
        save_clip(tmp_path / f"{name}.mp4", [np.full((90, 150, 3), colour, "u1")] * 40)
        for name, colour in (("red", (255, 0, 0)), ("blue", (0, 0, 255)))
    ]
    bodies = [probe(lead, clip, QUESTION, return_token_ids=True) for clip in clips]
    red, blue = assert_kept_apart(model_of(family), bodies)
    ids = blue["prompt_token_ids"]
    assert ids == red["prompt_token_ids"]
    first_row = ids.index(max(ids, key=ids.count))
    assert cached_tokens(blue) == first_row // PAGE * PAGE > 0
    assert media(blue, "patches_encoded") == media(blue, "patches")


def test_one_png_with_other_options(qwen, tmp_path):
    picture = Image.fromarray(texture((180, 120)))
    picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    picture.save(file := tmp_path / "clear.png")
    options = [
        {},
        {"media_io_kwargs": {"image": {"rgba_background_color": [0, 0, 0]}}},
        {"mm_processor_kwargs": {"max_pixels": 12 * TOKEN_AREA}},
        {"mm_processor_kwargs": {"min_pixels": 40 * TOKEN_AREA}},
        {"image_pruning_rate": 0.5},
        {"image_pruning_rate": 0.5, "image_pruning_method": "random"},
    ]
    assert_kept_apart(qwen, [probe(file, QUESTION, **fields) for fields in options])


@pytest.mark.parametrize("family", ["qwen2_5_vl", "qwen3_vl"])
def test_one_clip_with_other_options(model_of, family, clip):
    options = [
        {},
        {"media_io_kwargs": {"video": {"fps": 1}}},
        {"mm_processor_kwargs": {"fps": 3}},
        {"media_io_kwargs": {"video": {"num_frames": 4}}},
        {"mm_processor_kwargs": {"max_pixels": 8 * TOKEN_AREA}},
        {"video_pruning_rate": 0.5},
        {"video_pruning_rate": 0.75},
        {"video_pruning_rate": 0.5, "video_pruning_method": "vidcom2"},
    ]
    assert_kept_apart(model_of(family), [probe(clip, QUESTION, **fields) for fields in options])


def test_smolvlm_with_and_without_tiles(model_of, photo):
    options = [{}, {"do_image_splitting": False}, {"size": {"longest_edge": 128}}]
    bodies = [probe(photo, QUESTION, mm_processor_kwargs=keys) for keys in options]
    assert_kept_apart(model_of("smolvlm"), bodies)
