"""Both families against their oracles: any media, chunks, caches, pruners and reuse."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from tests.models.asking import FLOAT32, QUESTION, cached_tokens, probe
from tests.models.qwen.asking import EXACT, logprobs
from tests.models.qwen.rules import pool_2x2
from tests.prune.reuse.oracle import DOCUMENTED, Expected
from tests.prune.reuse.rule import as_patches
from tests.prune.reuse.scenes import Stage
from tests.prune.test_prune_rules import diversity, evs, vcast, vidcom2
from tests.support.server import Server

MIXES = ["", "photo", "square", "clip", "clip photo", "photo short square clip"]
STAGE = Stage(8, 8, 8, 1)


def pruned(item, rule, rate):
    return item.keeping(rule(item.features.double().numpy(), rate))


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("rate", [0, 0.75])
def test_any_mix_with_a_cold_and_a_warm_cache(server, oracle, items, mix, rate):
    media = [pruned(item, evs, rate) if item.times else item for item in items(mix)]
    body = probe(media, video_pruning_rate=rate)
    cold, warm = server.chat(body), server.chat(body)
    assert cached_tokens(cold) == 0
    assert oracle.gap(media, QUESTION, cold) < EXACT
    assert oracle.gap(media, QUESTION, warm) < EXACT


def test_the_oracle_tells_pictures_apart(server, oracle, items):
    [clip] = items("clip")
    reply = server.chat(probe([clip]))
    for features in (clip.features.flip(0), clip.features.flip(1)):
        assert oracle.gap([replace(clip, features=features)], QUESTION, reply) > 10 * EXACT


@pytest.mark.parametrize("budget", [1, 7, 16, 45])
def test_any_chunk_size_in_a_batch(oracle, items, budget):
    prompts = [items(mix) for mix in MIXES]
    with (
        Server(oracle.folder, *FLOAT32, "--max-num-batched-tokens", budget) as server,
        ThreadPoolExecutor(len(prompts)) as clients,
    ):
        replies = list(clients.map(server.chat, map(probe, prompts)))
    for media, reply in zip(prompts, replies, strict=True):
        assert oracle.gap(media, QUESTION, reply) < EXACT


@pytest.mark.quick
def test_a_second_question_resumes_after_the_video(server, oracle, items):
    media, other = items("clip"), "And then what happens in the image?"
    first = server.chat(probe(media, cache_salt="a second question"))
    second = server.chat(probe(media, other, cache_salt="a second question"))
    # All but the text after it, and at most a page and a frame.
    ids = oracle.token_ids(media, QUESTION)
    video_end = len(ids) - ids[::-1].index(oracle.media_token)
    assert video_end - 48 < cached_tokens(second) < video_end + 16
    assert oracle.gap(media, QUESTION, first) < EXACT
    assert oracle.gap(media, other, second) < EXACT


def test_answers_survive_preemption(oracle, items):
    # Two prompts fit at once, and their answers do not. They differ from their first token on.
    media, tokens = items("short"), 150
    prompt_tokens = len(oracle.token_ids(media, QUESTION))
    with Server(oracle.folder, *FLOAT32) as server:
        reply = server.chat(probe(media, max_tokens=1))
    token_bytes = reply["stillframe"]["kv_bytes"] // (-(-prompt_tokens // 16) * 16)
    flags = ("--kv-cache-memory-bytes", token_bytes * (prompt_tokens + tokens + 64))
    with Server(oracle.folder, *FLOAT32, *flags) as server:
        reply = server.chat(probe(media, n=3, max_tokens=tokens, temperature=1, seed=1))
        assert server.metric("vllm:num_preemptions_total") > 0
    for choice in reply["choices"]:
        assert len(logprobs({"choices": [choice]})) == tokens
        assert oracle.gap(media, QUESTION, {**reply, "choices": [choice]}) < EXACT


@pytest.mark.quick
@pytest.mark.parametrize("rule", [evs, vidcom2, vcast, diversity])
def test_each_video_pruner(server, oracle, items, rule):
    clip, photo = items("clip photo")
    media = [pruned(clip, rule, 0.6), photo]
    reply = server.chat(probe(media, video_pruning_rate=0.6, video_pruning_method=rule.__name__))
    assert oracle.gap(media, QUESTION, reply) < EXACT


def test_random_pruning(server, items):
    [clip] = items("clip")
    reply = server.chat(probe([clip], video_pruning_rate=0.5, video_pruning_method="random"))
    assert reply["stillframe"]["media"][0]["tokens_kept"] == len(clip.kept) // 2


@pytest.mark.parametrize("method", ["diversity", "pooling"])
def test_each_image_pruner(oracle, items, method):
    [photo] = items("photo")
    if method == "pooling":
        features, kept = photo.features.clone(), []
        for index, tile in enumerate(features):
            firsts, tile[firsts] = pool_2x2(tile, (1, 4, 4))
            kept += [index * len(tile) + first for first in firsts]
        photo = replace(photo, features=features, kept=kept)
    else:
        photo = pruned(photo, diversity, 0.75)
    flags = ("--image-pruning-rate", 0.75, "--image-pruning-method", method)
    with Server(oracle.folder, *FLOAT32, *flags) as server:
        assert oracle.gap([photo], QUESTION, server.chat(probe([photo]))) < EXACT


@pytest.mark.parametrize("scene", ["still", "all_new", "moving", "blinking", "cut"])
def test_reuse_follows_the_rule(server, oracle, tmp_path, scene):
    clip = oracle.item(STAGE.save(tmp_path / "clip.mp4", STAGE.frames(scene)))
    video = as_patches(clip.tiles, 1, STAGE.patch)
    encoder = oracle.vision_encoder(STAGE.patches)
    expected = Expected.of(encoder, oracle.encode, clip.tiles, video, DOCUMENTED, None)
    if scene in {"still", "all_new"}:
        assert torch.allclose(expected.features, clip.embeddings, atol=1e-4)
    features = expected.features.view_as(clip.features)
    for method in ("none", "changed"):
        media = [replace(clip, features=features, kept=expected.kept(method))]
        reply = server.chat(probe(media, video_reuse=True, video_pruning_method=method))
        assert reply["stillframe"]["media"][0]["patches_encoded"] == expected.encoded.sum()
        assert oracle.gap(media, QUESTION, reply) < EXACT


@pytest.mark.parametrize("device", ["reference", "example"])
def test_other_platforms(oracle, items, bin_folder, device):
    media = items("short photo")
    flags = ("--platform-plugin", bin_folder / "example.so", "--device", device)
    with Server(oracle.folder, *FLOAT32, *flags, "--max-num-batched-tokens", 50) as server:
        assert oracle.gap(media, QUESTION, server.chat(probe(media))) < EXACT


def test_int8_stays_near(oracle, items):
    media = items("short photo")
    with Server(oracle.folder, "--threads", 2) as server:
        assert EXACT < oracle.gap(media, QUESTION, server.chat(probe(media))) < 0.5
