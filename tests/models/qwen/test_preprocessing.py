"""Frame sampling and resizing, judged by the answers that they lead to."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2.functional import pil_to_tensor, resize

from tests.models.qwen.asking import ask, assert_agrees, processor_flag
from tests.models.qwen.oracle import MERGE, QwenOracle, sample_video
from tests.support.checkpoint_files import edit_json
from tests.support.command import run_json
from tests.support.drawing import drifting, save_clip, save_photo


@pytest.mark.parametrize("rate", [0, 0.75])
@pytest.mark.parametrize("fps", [0.5, 3, 4])
def test_frames_a_second(model, oracle, clip, upright_clip, fps, rate):
    files = [clip, upright_clip]
    completion = ask(model, files, "--fps", fps, "--video-pruning-rate", rate)
    assert_agrees(oracle, oracle.prompt(files, fps=fps).with_evs(rate), completion)


@pytest.mark.parametrize(
    "flags", [processor_flag(fps=3), ("--media-io-kwargs", '{"video": {"fps": 3}}')]
)
def test_other_spellings_of_fps(model, oracle, clip, flags):
    assert_agrees(oracle, oracle.prompt([clip], fps=3), ask(model, [clip], *flags))


@pytest.mark.parametrize("cap", [1, 2, 3, 7, 12, 500])
def test_a_cap_on_frames(model, oracle, clip, photo, cap):
    completion = ask(model, [clip, photo], "--num-frames", cap)
    assert_agrees(oracle, oracle.prompt([clip, photo], num_frames=cap), completion)


@pytest.mark.parametrize(
    ("count", "source_fps"),
    [(1, 10), (2, 10), (3, 10), (9, 30), (17, 1), (17, 2), (63, 25), (257, "30000/1001")],
)
def test_short_odd_and_slow_videos(model, oracle, photo, count, source_fps, tmp_path):
    files = [save_clip(tmp_path / "clip.mp4", drifting(count, size=(90, 60)), source_fps), photo]
    completion = ask(model, files, "--video-pruning-rate", 0.5)
    assert_agrees(oracle, oracle.prompt(files).with_evs(0.5), completion)


@pytest.mark.parametrize("family", ["qwen2_5_vl"])
def test_time_runs_at_the_configured_rate(model_copy, upright_clip):
    edit_json(model_copy / "config.json", lambda c: c["vision_config"].update(tokens_per_second=7))
    oracle = QwenOracle(model_copy)
    assert_agrees(oracle, oracle.prompt([upright_clip]), ask(model_copy, [upright_clip]))


@pytest.mark.parametrize(
    "size",
    [
        (1, 1),
        (13, 21),
        (200, 1),
        (3, 500),
        (1200, 20),
        (126, 70),  # 4.5 and 2.5 tokens of 28 pixels: ties go to even.
        (144, 80),  # Likewise for tokens of 32.
        (641, 479),
    ],
)
def test_images_of_any_shape(model, oracle, size, tmp_path):
    files = [save_photo(tmp_path / "shape.png", size)]
    assert_agrees(oracle, oracle.prompt(files), ask(model, files))


def test_a_thin_image_keeps_to_the_budget_that_transformers_passes(model, oracle, tmp_path):
    file = save_photo(tmp_path / "thin.png", (4000, 20))
    completion = ask(model, [file])
    assert completion["stillframe"]["media"][0]["tokens"] == 64
    assert len(oracle.prompt([file]).items[0].slots) > 64

    token = MERGE * oracle.processor.image_processor.patch_size
    fitted = resize(pil_to_tensor(Image.open(file)), [token, 64 * token], InterpolationMode.BICUBIC)
    Image.fromarray(fitted.permute(1, 2, 0).numpy()).save(file)
    assert_agrees(oracle, oracle.prompt([file]), completion)


@pytest.mark.parametrize("size", [(2, 2), (20, 14), (300, 10), (480, 270)])
def test_videos_of_any_shape(model, oracle, size, tmp_path):
    files = [save_clip(tmp_path / "shape.mp4", drifting(16, size), fps=2)]
    assert_agrees(oracle, oracle.prompt(files), ask(model, files))


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        ({"max_pixels": 9000}, {"longest_edge": 9000}),
        ({"min_pixels": 40000}, {"shortest_edge": 40000}),
        ({"size": {"longest_edge": 20000}}, {"longest_edge": 20000}),
        (
            {"size": {"shortest_edge": 70000, "longest_edge": 10**6}},
            {"shortest_edge": 70000, "longest_edge": 10**6},
        ),
        ({"size": {"longest_edge": 20000}, "max_pixels": 9000}, {"longest_edge": 9000}),
    ],
)
def test_pixel_limits(model, oracle, photo, clip, keys, size):
    completion = ask(model, [photo, clip], "--num-frames", 4, *processor_flag(**keys))
    assert_agrees(oracle, oracle.prompt([photo, clip], num_frames=4, size=size), completion)


@pytest.mark.parametrize("frames", [5, 7])
@pytest.mark.parametrize("family", ["qwen3_vl"])
def test_a_limit_for_the_clip_with_an_odd_count(model, oracle, clip, frames):
    # The limit fits the raw count of 160x96 frames, which transformers rounds down or up: to even.
    size = {"longest_edge": frames * 160 * 96}
    completion = ask(model, [clip], "--num-frames", frames, *processor_flag(size=size))
    assert_agrees(oracle, oracle.prompt([clip], num_frames=frames, size=size), completion)


@pytest.mark.parametrize("name", ["photo", "clip"])
def test_inspect_saves_each_frame_once(model, oracle, name, request, tmp_path):
    file = request.getfixturevalue(name)
    report = run_json(
        "inspect", file, "--model", model, "--num-frames", 5, "--save-frames", tmp_path
    )
    [item] = oracle.prompt([file], num_frames=5).items
    assert report["tokens"] == len(item.slots)

    if item.kind == "video":
        frames, _ = sample_video(oracle.processor.video_processor, file, fps=2, num_frames=5)
    else:
        frames = pil_to_tensor(Image.open(file))[None]
    side = MERGE * oracle.processor.image_processor.patch_size
    size = [side * tokens for tokens in item.grid[1:]]
    saved = torch.stack([pil_to_tensor(Image.open(png)) for png in sorted(tmp_path.iterdir())])
    np.testing.assert_array_equal(saved, resize(frames, size, InterpolationMode.BICUBIC))
