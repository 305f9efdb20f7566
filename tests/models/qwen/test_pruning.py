"""What each pruning flag keeps, and what it leaves alone."""

import random
from dataclasses import replace

import pytest

from tests.models.qwen.asking import EXACT, ask, assert_agrees, logprobs, processor_flag
from tests.models.qwen.rules import evs_scores
from tests.support.drawing import CLIP_SIZE, drifting, save_clip, texture

POOLING = ("--image-pruning-rate", 0.75, "--image-pruning-method", "pooling")


def pruning_of(completion):
    return [entry["pruning"] for entry in completion["stillframe"]["media"]]


@pytest.mark.parametrize(
    ("rate", "kept"),
    [
        (0.1, 135),
        (0.5, 75),
        (0.8, 29),  # In doubles, 150 * (1 - 0.8) is just under 30.
        (0.99, 15),  # Never less than the first group.
    ],
)
def test_the_count_that_evs_keeps(model, oracle, clip, rate, kept):
    prompt = oracle.prompt([clip]).with_evs(rate)
    assert len(prompt.videos[0].kept) == kept
    assert_agrees(oracle, prompt, ask(model, [clip], "--video-pruning-rate", rate))


def test_ties_go_to_the_earlier_row(model, oracle, tmp_path):
    # Two pictures in turn, a group of each: at one place, every change is the same change.
    pictures = [texture(CLIP_SIZE, seed) for seed in (4, 4, 5, 5)]
    clip = save_clip(tmp_path / "blinking.mp4", pictures * 5, fps=2)
    unpruned = oracle.prompt([clip])
    prompt = unpruned.with_evs(0.75)
    completion = ask(model, [clip], "--video-pruning-rate", 0.75)
    assert_agrees(oracle, prompt, completion)

    [video], kept = unpruned.videos, set(prompt.videos[0].kept)
    scores = evs_scores(video.features, video.grid)
    cut = min(scores[index] for index in kept)
    tied = [index for index, score in enumerate(scores) if score == cut]
    later = sorted(kept.difference(tied).union(tied[-len(kept.intersection(tied)) :]))
    wrong = replace(video, kept=later, features=video.features[later])
    assert oracle.gap(replace(prompt, items=[wrong]), completion) > EXACT


def test_still_groups_end_up_empty(model, oracle, photo, tmp_path):
    moving = drifting(12, seed=6)
    frames = [moving[0]] * 8 + moving + [moving[-1]] * 6
    files = [save_clip(tmp_path / "pauses.mp4", frames, fps=2), photo]
    prompt = oracle.prompt(files).with_evs(0.75)
    groups = prompt.videos[0].groups_kept
    assert groups.isdisjoint({1, 2, 3, 11, 12})
    assert len(groups) >= 4
    assert_agrees(oracle, prompt, ask(model, files, "--video-pruning-rate", 0.75))


def test_video_pruning_leaves_images_untouched(model, photo, even_photo):
    completion = ask(model, [photo, even_photo], "--video-pruning-rate", 0.75)
    assert pruning_of(completion) == [None, None]
    assert logprobs(completion) == logprobs(ask(model, [photo, even_photo]))


def test_pooling_images_leaves_videos_untouched(model, oracle, even_photo, clip):
    files = [even_photo, clip, even_photo]
    completion = ask(model, files, *POOLING)
    pooled = {"method": "pooling", "rate": 0.75}
    assert pruning_of(completion) == [pooled, None, pooled]
    assert_agrees(oracle, oracle.prompt(files).with_pooled_images(), completion)


@pytest.mark.parametrize("seed", range(4))
def test_random_mixes_and_rates(model, oracle, even_photo, clip, upright_clip, seed):
    choose = random.Random(seed)
    files = choose.choices([even_photo, clip, upright_clip], k=choose.randint(2, 5))
    rate, step = choose.random(), choose.randint(2, 200)
    flags = ("--video-pruning-rate", rate, *POOLING, "--max-num-batched-tokens", step)
    prompt = oracle.prompt(files).with_evs(rate).with_pooled_images()
    assert_agrees(oracle, prompt, ask(model, files, *flags))


def test_the_method_none_keeps_everything(model, oracle, clip):
    completion = ask(model, [clip], "--video-pruning-rate", 0.75, "--video-pruning-method", "none")
    assert_agrees(oracle, oracle.prompt([clip]), completion)


@pytest.mark.parametrize(
    ("keys", "video_method", "image_method"),
    [
        ({}, "evs", "diversity"),
        ({"pruner_strategy": "vidcom2"}, "vidcom2", "diversity"),
        ({"pruner_strategy": "vcast"}, "vcast", "diversity"),
        ({"pruner_strategy": "pooling"}, "pooling", "pooling"),
        ({"pruner_strategy": "random"}, "random", "random"),
    ],
)
def test_pruner_strategy_selects_for_each_kind_that_it_serves(
    model, clip, photo, keys, video_method, image_method
):
    rates = ("--video-pruning-rate", 0.75, "--image-pruning-rate", 0.5)
    completion = ask(model, [clip, photo], *rates, *processor_flag(**keys))
    assert pruning_of(completion) == [
        {"method": video_method, "rate": 0.75},
        {"method": image_method, "rate": 0.5},
    ]
    methods = ("--video-pruning-method", video_method, "--image-pruning-method", image_method)
    assert logprobs(completion) == logprobs(ask(model, [clip, photo], *rates, *methods))


def test_pruning_shrinks_the_kv_cache(model, clip):
    whole, pruned = (ask(model, [clip], "--video-pruning-rate", rate) for rate in (0, 0.75))
    assert 0 < pruned["stillframe"]["kv_bytes"] < whole["stillframe"]["kv_bytes"]
