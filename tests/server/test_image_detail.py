"""What one image costs: `detail`, a part's own pixels, and small pictures in a full context."""

import pytest

from tests.models.smolvlm.tiny_smolvlm import CONTEXT, TOKENS_PER_TILE
from tests.server.calling import SMALL, refusal
from tests.support.server import Server, media_part, question


@pytest.fixture(scope="module")
def qwen_server(long_model_of):
    with Server(long_model_of("qwen2_5_vl"), *SMALL, "--max-model-len", 4096) as server:
        yield server


def image(file, **options):
    part = media_part(file)
    return part | {"image_url": part["image_url"] | options}


def tokens(server, *parts, **fields):
    reply = server.chat(question(*parts, max_tokens=1, **fields))
    return [entry["tokens"] for entry in reply["stillframe"]["media"]]


def test_low_detail_is_one_view_of_that_image_alone(server, photo):
    low, usual, high = tokens(
        server, image(photo, detail="low"), photo, image(photo, detail="high")
    )
    assert (low, usual, high) == (TOKENS_PER_TILE, 7 * TOKENS_PER_TILE, 7 * TOKENS_PER_TILE)


def test_low_detail_caps_the_pixels_in_qwen(qwen_server, draw):
    large = draw("large.png", "testsrc2=size=840x840", "-frames:v", "1")
    limit = {"max_pixels": 840 * 840}
    both = (image(large, detail="low", **limit), image(large, **limit))
    assert tokens(qwen_server, *both) == [(512 // 28) ** 2, 30**2]


def test_low_detail_caps_each_frame_of_a_video(qwen_server, draw):
    video = media_part(draw("large.mp4", "testsrc2=size=840x840:rate=2:duration=2"))
    limit = {"max_pixels": 840 * 840}
    costs = tokens(qwen_server, video | {"detail": "low"}, video, mm_processor_kwargs=limit)
    assert costs == [2 * (512 // 28) ** 2, 2 * 30**2]


def test_a_part_may_have_its_own_pixels(qwen_server, photo):
    few, usual = tokens(qwen_server, image(photo) | {"max_pixels": 8 * 28 * 28}, photo)
    assert few == 6 < usual


def test_small_images_are_not_enlarged_at_the_price_of_a_refusal(server, draw, photo):
    thumbnail = draw("thumbnail.png", "testsrc2=size=48x32", "-frames:v", "1")
    (enlarged,) = tokens(server, thumbnail)
    count = CONTEXT // enlarged + 1
    reply = server.chat(question(*[thumbnail] * count, photo, max_tokens=1))
    costs = [entry["tokens"] for entry in reply["stillframe"]["media"]]
    assert costs == [TOKENS_PER_TILE] * count + tokens(server, photo)
    assert f"{count} image(s) were not enlarged" in reply["stillframe"]["warnings"][0]

    chosen = {"do_image_splitting": True}
    body = question(*[thumbnail] * count, mm_processor_kwargs=chosen)
    assert "maximum context length" in refusal(server, body)
