"""Answers against transformers, for every mix of media, pruned and not."""

import pytest

from tests.models.qwen.asking import EXACT, ask, assert_agrees
from tests.support.drawing import drifting, save_clip, save_photo

MIXES = {
    "text": [],
    "image": ["photo"],
    "video": ["clip"],
    "video-image": ["clip", "photo"],
    "image-video": ["photo", "clip"],
    "video-image-video": ["clip", "photo", "upright_clip"],
}


@pytest.mark.parametrize("rate", [0, 0.75])
@pytest.mark.parametrize("mix", MIXES)
def test_a_mix_of_media(model, oracle, mix, rate, request):
    files = [request.getfixturevalue(name) for name in MIXES[mix]]
    prompt = oracle.prompt(files).with_evs(rate)
    for video in prompt.videos:
        assert len(video.times) >= 16
        assert len(video.groups_kept - {0}) >= 4
    flags = ("--video-pruning-rate", rate) if rate else ()
    assert_agrees(oracle, prompt, ask(model, files, *flags))


@pytest.fixture(scope="module")
def twenty_files(media_folder):
    files = []
    for seed in range(10):
        frames = drifting(16 + seed, size=(60 + 10 * seed, 70), seed=seed)
        files.append(save_clip(media_folder / f"many-{seed}.mp4", frames, fps=2))
        files.append(save_photo(media_folder / f"many-{seed}.png", (90, 50 + 15 * seed), seed))
    return files


@pytest.mark.parametrize("rate", [0, 0.75])
def test_ten_videos_and_ten_images(model, oracle, twenty_files, rate):
    completion = ask(model, twenty_files, "--video-pruning-rate", rate)
    assert_agrees(oracle, oracle.prompt(twenty_files).with_evs(rate), completion)


@pytest.mark.quick
def test_the_same_files_twice(model, oracle, clip, photo):
    files = [clip, photo, clip, photo]
    completion = ask(model, files, "--video-pruning-rate", 0.75)
    assert_agrees(oracle, oracle.prompt(files).with_evs(0.75), completion)


@pytest.mark.parametrize("rate", [0, 0.75])
@pytest.mark.parametrize(
    "flags",
    [
        ("--max-num-batched-tokens", 1),
        ("--max-num-batched-tokens", 7, "--threads", 3),
        ("--max-num-batched-tokens", 50, "--device", "reference"),
    ],
)
def test_steps_that_end_inside_items(model, oracle, clip, photo, upright_clip, flags, rate):
    files = [clip, photo, upright_clip]
    completion = ask(model, files, "--video-pruning-rate", rate, *flags)
    assert_agrees(oracle, oracle.prompt(files).with_evs(rate), completion)


def test_int8_stays_close(model, oracle, clip, photo):
    completion = ask(model, [clip, photo], quantization="int8")
    assert EXACT < oracle.gap(oracle.prompt([clip, photo]), completion) < 0.4
