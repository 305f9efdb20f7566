"""Every pruner on SmolVLM2, where the tokens that are kept get consecutive positions."""

import subprocess

import pytest
import torch

from tests.models.smolvlm.asking import EXACT, QUESTION, ask, saved_pictures
from tests.models.smolvlm.tiny_smolvlm import TOKENS_PER_TILE
from tests.support.command import run, run_json

FOR_BOTH = ["diversity", "pooling", "random"]


def kept_by_evs(features, rate):
    groups, size, _ = features.shape
    scores = torch.full((groups, size), 255.0)
    scores[1:] = 1 - torch.cosine_similarity(features[1:], features[:-1], dim=-1)
    count = max(size, int(groups * size * (1 - rate)))
    return scores.flatten().argsort(descending=True, stable=True)[:count].sort().values


def test_evs_matches_transformers(tiny_model, tiny_oracle, clip, tmp_path):
    model = tiny_oracle.model
    input_ids = tiny_oracle.prepare([clip], QUESTION)["input_ids"][0]
    pixels = tiny_oracle.with_pixels(None, saved_pictures(tiny_model, [clip], tmp_path))
    with torch.inference_mode():
        encoded = model.get_image_features(pixels["pixel_values"])
    kept = kept_by_evs(encoded.pooler_output, 0.6)
    encoded.pooler_output = encoded.pooler_output.flatten(0, 1)[kept][:, None]
    assert len((kept // TOKENS_PER_TILE).unique()) > 3

    media_tokens = (input_ids == model.config.image_token_id).nonzero()[:, 0]
    stays = input_ids != model.config.image_token_id
    stays[media_tokens[kept]] = True
    inputs = {"input_ids": input_ids[stays][None], "mm_encoder_outputs": {"image": encoded}}
    completion = ask(tiny_model, clip, QUESTION, "--dtype", "float32", "--video-pruning-rate", 0.6)
    assert completion["usage"]["prompt_tokens"] == stays.sum()
    assert tiny_oracle.logprob_gap(inputs, completion) < EXACT


@pytest.mark.parametrize("method", ["evs", "vidcom2", "vcast", *FOR_BOTH])
def test_video_pruning_leaves_images_alone(tiny_model, clip, photo, method):
    flags = ("--video-pruning-rate", 0.5, "--video-pruning-method", method)
    whole = ask(tiny_model, clip, photo, QUESTION)
    pruned = ask(tiny_model, clip, photo, QUESTION, *flags)
    video, image = pruned["stillframe"]["media"]
    assert video["pruning"] == {"method": method, "rate": 0.5}
    assert video["tokens_kept"] == video["tokens"] // 2
    assert (image["pruning"], image["tokens_kept"]) == (None, image["tokens"])
    assert (
        whole["usage"]["prompt_tokens"] - pruned["usage"]["prompt_tokens"] == video["tokens_kept"]
    )


@pytest.mark.parametrize("method", FOR_BOTH)
def test_image_pruning_by_the_processor_key(tiny_model, photo, method):
    strategy = ("--mm-processor-kwargs", f'{{"pruner_strategy": "{method}"}}')
    first, again = (
        ask(tiny_model, photo, QUESTION, "--image-pruning-rate", 0.75, *strategy) for _ in range(2)
    )
    [image] = first["stillframe"]["media"]
    assert (image["pruning"]["method"], image["tokens_kept"]) == (method, image["tokens"] // 4)
    assert first["choices"] == again["choices"]


def test_none_changes_nothing(tiny_model, clip):
    flags = ("--video-pruning-rate", 0.5, "--video-pruning-method", "none")
    assert ask(tiny_model, clip, "Hi", *flags)["choices"] == ask(tiny_model, clip, "Hi")["choices"]


def test_changed_keeps_the_first_frame_and_what_changes(tiny_model, draw):
    # In the last frame, a box appears well inside one token.
    box = "drawbox=x=20:y=36:w=8:h=8:color=white:thickness=fill:enable='gte(t,3)'"
    file = draw("box.mkv", f"color=gray:size=64x64:rate=1:duration=4,{box}", "-c:v", "ffv1")
    completion = ask(tiny_model, file, QUESTION, "--video-pruning-method", "changed")
    assert completion["stillframe"]["media"][0]["tokens_kept"] == TOKENS_PER_TILE + 1

    flags = ("--video-pruning-method", "changed")
    inspected = run_json("inspect", file, "--model", tiny_model, *flags)["prompt_tokens"]
    assert inspected == ask(tiny_model, file, "", *flags)["usage"]["prompt_tokens"]


@pytest.mark.parametrize(
    ("corner", "start", "later_tokens"),
    [
        pytest.param((0, 0), 9, 0, id="nothing changes"),
        pytest.param((0, 0), 1, 1 + TOKENS_PER_TILE, id="its neighbours are in its token"),
        pytest.param((24, 24), 1, 3 + TOKENS_PER_TILE, id="two of them are in others"),
        pytest.param((24, 24), 3, TOKENS_PER_TILE, id="in the last frame"),
    ],
)
def test_with_reuse_changed_keeps_neighbours_and_the_last_frame(
    tiny_model, draw, corner, start, later_tokens
):
    # A box appears inside one patch, too faint to count as a new scene.
    x, y = corner
    box = f"drawbox=x={x + 2}:y={y + 2}:w=4:h=4:color=0x989898:thickness=fill"
    source = f"color=gray:size=64x64:rate=1:duration=4,{box}:enable='gte(t,{start})'"
    file = draw(f"box-{x}-{start}.mkv", source, "-c:v", "ffv1")
    [video] = ask(tiny_model, file, QUESTION, "--video-reuse")["stillframe"]["media"]
    assert video["tokens_kept"] == TOKENS_PER_TILE + later_tokens


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        (("--mm-processor-kwargs", '{"pruner_strategy": "vcast"}'), "without a rate"),
        (("--video-pruning-method", "changed", "--video-pruning-rate", 0.9), "ignores the rate"),
    ],
)
def test_an_option_with_no_effect_is_pointed_out(tiny_model, clip, flags, warning):
    [given] = run_json("inspect", clip, "--model", tiny_model, *flags)["warnings"]
    assert warning in given


def test_the_context_counts_tokens_after_pruning(tiny_model, clip):
    request = ("ask", clip, "Why?", "--model", tiny_model, "--max-tokens", 1)
    pruning = ("--video-pruning-rate", 0.75)
    short = ("--max-model-len", run_json(*request, *pruning)["usage"]["prompt_tokens"] + 1)
    assert run(*request, *short, *pruning).returncode == 0
    assert "too many" in run(*request, *short).stderr
    assert "too many" in run(*request, *short, "--video-pruning-method", "changed").stderr


def test_the_example_pruner(tiny_model, clip, bin_folder):
    command = [bin_folder / "own_pruner", clip, QUESTION, tiny_model]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.endswith(f"Kept {3 * TOKENS_PER_TILE} of {6 * TOKENS_PER_TILE}\n")
