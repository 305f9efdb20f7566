"""What each family is shown of an image or a video."""

import pytest
from PIL import Image

from tests.models.qwen.asking import processor_flag
from tests.support.command import run, run_json
from tests.support.drawing import drifting, save_clip, save_photo
from tests.support.server import media_part, question

PAN = {"do_pan_and_scan": True}


@pytest.mark.parametrize(
    ("family", "size", "options", "tiles"),
    [
        ("gemma", (1920, 1080), {}, 1),
        ("gemma", (1920, 1080), PAN, 3),
        ("gemma", (300, 1001), PAN, 4),
        ("gemma", (2000, 260), PAN, 5),
        ("gemma", (599, 500), PAN, 1),
        ("gemma", (600, 500), PAN, 3),
        ("gemma", (510, 300), PAN, 1),
        ("gemma", (1000, 255), PAN, 1),
        ("gemma", (250, 100), {**PAN, "pan_and_scan_min_crop_size": 50}, 4),
        ("gemma", (2000, 260), {**PAN, "pan_and_scan_max_num_crops": 6}, 7),
        ("gemma", (1920, 1080), {**PAN, "pan_and_scan_min_ratio_to_activate": 2.0}, 1),
        ("nemotron", (40, 40), {}, 1),
        ("nemotron", (100, 100), {}, 5),
        ("nemotron", (400, 400), {}, 10),
        ("nemotron", (640, 480), {}, 13),
        ("nemotron", (320, 180), {}, 9),
        ("nemotron", (30, 900), {}, 13),
        ("nemotron", (640, 480), {"max_num_tiles": 6}, 7),
        ("nemotron", (640, 480), {"max_num_tiles": 1}, 1),
    ],
)
def test_the_tiles_of_an_image(oracle, tmp_path, size, options, tiles):
    file = save_photo(tmp_path / "photo.png", size)
    item, expected = oracle.item(file, **options), oracle.tiles_of(Image.open(file), **options)
    assert len(item.tiles) == len(expected) == tiles
    gaps = (item.tiles.float() - expected).abs()
    assert gaps.mean() < 0.5
    assert gaps.flatten().quantile(0.99) <= 2


@pytest.mark.parametrize(
    ("family", "flags", "frames"),
    [
        ("gemma", (), [0, 12, 24, 36, 49]),
        ("gemma", ("--num-frames", 2), [0, 49]),
        ("nemotron", (), [0, 5, 10, 16, 21, 27, 32, 38, 43, 49]),
        ("nemotron", ("--start", 3, "--fps", 1), [30, 49]),
        ("nemotron", ("--fps", 0.1), [0]),
    ],
)
def test_the_frames_of_a_video(oracle, tmp_path, flags, frames):
    clip = save_clip(tmp_path / "clip.mp4", drifting(50))
    times = run_json("inspect", clip, "--model", oracle.folder, *flags)["times"]
    assert times == pytest.approx([frame / 10 for frame in frames])


def test_options_that_do_not_fit(oracle, items):
    inspect = ("inspect", items("photo")[0].file, "--model", oracle.folder)
    [warning] = run_json(*inspect, *processor_flag(max_pixels=1000))["warnings"]
    assert "max_pixels does not apply" in warning
    result = run(*inspect, *processor_flag(max_num_tiles=10**6))
    assert result.returncode != 0
    assert "must be from 1 to 1024" in result.stderr


def test_low_detail_is_one_view(server, family, tmp_path):
    part = media_part(save_photo(tmp_path / "long.png", (2000, 600)))

    def tokens(**options):
        image = part | {"image_url": part["image_url"] | options}
        reply = server.chat(question(image, max_tokens=1, mm_processor_kwargs=PAN))
        return reply["stillframe"]["media"][0]["tokens"]

    assert tokens() == {"gemma": 4, "nemotron": 13}[family] * tokens(detail="low")
