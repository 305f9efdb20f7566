"""Both kinds of Gemma 4, against transformers."""

import json
from dataclasses import replace

import pytest
import torch
from PIL import Image

from tests.models import test_gemma_and_nemotron_agreement as shared
from tests.models.asking import FLOAT32, QUESTION, assert_agrees, cached_tokens, probe
from tests.models.gemma.tiny_gemma4 import KINDS, PATCH
from tests.models.qwen.asking import EXACT, logprobs
from tests.models.tile_oracle import token_id
from tests.prune.reuse.oracle import DOCUMENTED, Expected
from tests.prune.reuse.rule import as_patches
from tests.prune.reuse.scenes import Stage
from tests.support.checkpoint_files import edit_json, edit_tensors
from tests.support.command import run_json
from tests.support.drawing import save_photo
from tests.support.server import Server


@pytest.fixture(params=KINDS)
def family(request):
    return request.param


@pytest.mark.parametrize(("mix", "rate"), [("", 0), ("photo short square clip", 0.75)])
def test_any_mix_with_a_cold_and_a_warm_cache(server, oracle, items, mix, rate):
    shared.test_any_mix_with_a_cold_and_a_warm_cache(server, oracle, items, mix, rate)


@pytest.mark.parametrize("budget", [7, 100])
def test_any_chunk_size_in_a_batch(oracle, items, budget):
    shared.test_any_chunk_size_in_a_batch(oracle, items, budget)


def test_answers_survive_preemption(oracle, items):
    shared.test_answers_survive_preemption(oracle, items)


def test_int8_stays_near(oracle, items):
    shared.test_int8_stays_near(oracle, items)


@pytest.mark.quick
def test_from_the_files_as_transformers_reads_them(server, oracle, items):
    media = items("clip photo")
    [step] = logprobs(server.chat(probe(media, max_tokens=1)))
    inputs = oracle.process([item.file for item in media], QUESTION)
    with torch.no_grad():
        # transformers' forward pass does not hand the frame counts on to its own encoder.
        keys = ("pixel_values_videos", "video_position_ids", "num_frames_per_video")
        video = oracle.model.model.get_video_features(*map(inputs.pop, keys))
        image = oracle.model.model.get_image_features(
            *map(inputs.pop, ("pixel_values", "image_position_ids"))
        )
        logits = oracle.model(**inputs, mm_encoder_outputs={"video": video, "image": image}).logits
    expected = logits[0, -1].log_softmax(-1).tolist()
    for entry in step["top_logprobs"]:
        # The two resizers round a few pixels differently.
        assert entry["logprob"] == pytest.approx(expected[token_id(entry)], abs=0.02)


def test_a_second_question_resumes_after_the_video(server, oracle, items):
    media, other = items("clip"), "And then what happens in the image?"
    server.chat(probe(media, cache_salt="again", max_tokens=60))  # The window moves on past it.
    second = server.chat(probe(media, other, cache_salt="again"))
    assert cached_tokens(second) > 0.5 * media[0].features.shape[:2].numel()
    assert oracle.gap(media, other, second) < EXACT


def test_reuse_follows_the_rule(server, oracle, tmp_path):
    stage = Stage(30, 21, PATCH, 1)
    clip = oracle.item(stage.save(tmp_path / "clip.mp4", stage.frames("blinking")))
    video = as_patches(clip.tiles, 1, PATCH)
    encoder = oracle.vision_encoder(video.shape[2:4].numel())
    expected = Expected.of(encoder, oracle.encode, clip.tiles, video, DOCUMENTED, None)
    assert not expected.encoded.all()
    media = [replace(clip, features=expected.features.view_as(clip.features))]
    reply = server.chat(probe(media, video_reuse=True, video_pruning_method="none"))
    assert oracle.gap(media, QUESTION, reply) < EXACT


@pytest.mark.parametrize("family", ["gemma4_small"])
@pytest.mark.parametrize("tokens", [70, 280, 1120])
def test_the_tokens_of_any_shape(oracle, tmp_path, tokens):
    for size in [(640, 480), (100, 100), (1000, 3), (5, 900), (31, 57)]:
        photo = save_photo(tmp_path / "photo.png", size)
        flags = ("--model", oracle.folder, "--mm-processor-kwargs.max_soft_tokens", tokens)
        inputs = oracle.processor.image_processor(Image.open(photo), max_soft_tokens=tokens)
        assert (
            run_json("inspect", photo, *flags)["tokens"] == inputs["num_soft_tokens_per_image"][0]
        )


def test_the_published_layout(model_copy, oracle, items):
    """It has sound, keys for the layers that share theirs, and two settings for the full layers."""

    def as_published(config):
        text = config["text_config"]
        [full, *_] = text.pop("per_layer_config").values()
        text["global_head_dim"] = full["head_dim"]
        text["num_global_key_value_heads"] = full.get("num_key_value_heads")

    unused = ["model.audio_tower.layers.0.norm.weight", "model.embed_audio.projection.weight"]
    if oracle.model.config.text_config.num_kv_shared_layers:
        unused.append("model.language_model.layers.5.self_attn.k_proj.weight")
    edit_json(model_copy / "config.json", as_published)
    edit_tensors(model_copy, lambda tensors: tensors.update({n: torch.ones(2) for n in unused}))
    assert_agrees(model_copy, oracle, items("photo"))


@pytest.mark.parametrize("family", ["gemma", *KINDS])
def test_sliding_layers_take_no_more_for_a_longer_context(model):
    plans = [run_json("plan", model, "--max-model-len", n)["parts"] for n in (1024, 4096)]
    assert plans[0]["sliding_windows"]["bytes"] == plans[1]["sliding_windows"]["bytes"]
    assert 4 * plans[0]["kv_cache"]["bytes"] == plans[1]["kv_cache"]["bytes"]


@pytest.mark.parametrize("family", ["gemma4_small"])
def test_its_thoughts_are_told_apart(model_copy, oracle):
    template = model_copy / "chat_template.jinja"
    template.write_text(template.read_text() + "{# <channel|> #}{{ '<|channel>thought\\n' }}")
    end = oracle.processor.tokenizer.convert_tokens_to_ids("<channel|>")
    with Server(model_copy, *FLOAT32) as server:
        fields = {"structured_outputs": {"json": {"const": [1]}}, "logit_bias": {str(end): 20}}
        reply = server.chat(probe([], max_tokens=20, ignore_eos=False, **fields))
    assert json.loads(reply["choices"][0]["message"]["content"]) == [1]
    assert token_id(logprobs(reply)[0]) == end
