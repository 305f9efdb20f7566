"""Agreement means something: the mistakes that an engine could make all miss the tolerance."""

from dataclasses import replace

import pytest
import torch

from tests.models.qwen.asking import EXACT, ask

CLEAR_MISS = 5 * EXACT


def renumbered(prompt):
    """A video's kept rows take the first places of its grid."""
    positions = prompt.positions.clone()
    for video in prompt.videos:
        positions[:, video.slots[video.kept]] = prompt.positions[:, video.slots[: len(video.kept)]]
    return replace(prompt, positions=positions)


def rows_and_columns_swapped(prompt):
    return replace(prompt, positions=prompt.positions[[0, 2, 1]])


def late_after_the_video(prompt):
    """By a single place."""
    positions = prompt.positions.clone()
    positions[:, prompt.videos[0].slots[-1] + 1 :] += 1
    return replace(prompt, positions=positions)


def last_kept_row_at_the_first_time(prompt):
    video = prompt.videos[0]
    positions = prompt.positions.clone()
    positions[0, video.slots[video.kept[-1]]] = positions[0, video.slots[0]]
    return replace(prompt, positions=positions)


@pytest.mark.parametrize(
    "mistake",
    [renumbered, rows_and_columns_swapped, late_after_the_video, last_kept_row_at_the_first_time],
)
def test_wrong_positions_miss(model, oracle, clip, photo, mistake):
    completion = ask(model, [clip, photo], "--video-pruning-rate", 0.75)
    prompt = oracle.prompt([clip, photo]).with_evs(0.75)
    assert oracle.gap(prompt, completion) < EXACT
    assert oracle.gap(mistake(prompt), completion) > CLEAR_MISS


@pytest.mark.parametrize("rate", [0, 0.75])
@pytest.mark.parametrize("family", ["qwen2_vl", "qwen2_5_vl"])
def test_transformers_rule_for_text_after_a_video_misses(model, oracle, clip, photo, rate):
    """It starts that text after the video's rows and columns, whatever time the video reached."""
    prompt = oracle.prompt([clip, photo]).with_evs(rate)
    theirs = oracle.transformers_positions(prompt)
    end = prompt.videos[0].slots[-1] + 1
    assert torch.equal(theirs[:, :end], prompt.positions[:, :end])

    completion = ask(model, [clip, photo], "--video-pruning-rate", rate)
    assert oracle.gap(prompt, completion) < EXACT
    assert oracle.gap(replace(prompt, positions=theirs), completion) > CLEAR_MISS


def test_the_oracle_places_images_as_transformers_does(oracle, photo, even_photo):
    prompt = oracle.prompt([photo, even_photo])
    assert torch.equal(prompt.positions, oracle.transformers_positions(prompt))


@pytest.mark.parametrize("family", ["qwen3_vl"])
def test_the_oracle_places_timestamped_groups_as_transformers_does(oracle, clip, photo):
    prompt = oracle.prompt([clip, photo, clip])
    assert torch.equal(prompt.positions, oracle.transformers_positions(prompt))
