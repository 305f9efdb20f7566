"""Reuse as a server's requests choose it, alone and beside each other."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.models.qwen.asking import EXACT
from tests.prune.reuse.asking import FLOAT32, UNPRUNED, assert_same, likeliest, probe, report
from tests.support.server import CHAT, Server, wait_until

LONG = 24  # Slices.

one_family = pytest.mark.parametrize("family", ["qwen2_5_vl"])


@one_family
@pytest.mark.parametrize(
    ("fields", "method"),
    [
        ({}, "changed"),
        ({"video_pruning_rate": 0}, "changed"),
        ({"video_pruning_rate": 0.5}, "evs"),
        ({"video_pruning_rate": 0.5, "video_pruning_method": "vcast"}, "vcast"),
        ({"video_pruning_rate": 0.5, "mm_processor_kwargs": {"pruner_strategy": "vcast"}}, "vcast"),
        (UNPRUNED, "none"),
        ({"video_reuse": False}, None),
    ],
)
def test_the_pruner_that_is_selected(server, clip_of, fields, method):
    entry = report(server.chat(probe(clip_of("still"), **fields)))
    assert (entry["pruning"] or {}).get("method") == method
    assert (entry["tokens_kept"] < entry["tokens"]) == (method not in {None, "none"})
    assert entry["reuse"] == ({"threshold": 7} if fields.get("video_reuse", True) else None)


@one_family
@pytest.mark.parametrize(
    "fields",
    [
        {"video_reuse_threshold": -0.5},
        {"video_reuse_threshold": 256},
        {"video_reuse_threshold": "low"},
        {"video_reuse": "please"},
    ],
)
def test_bad_fields_are_refused(server, clip_of, fields):
    status, reply = server.call(CHAT, probe(clip_of("still"), **fields))
    assert status == 400
    assert "reuse" in reply["error"]["message"]


@pytest.mark.parametrize("family", ["smolvlm", "qwen3_vl"])
def test_images_are_unaffected(server, draw):
    flat = draw("flat.png", "color=teal:size=192x192", "-frames:v", "1")  # Its tiles are all alike.
    reply, plain = (server.chat(probe(flat, video_reuse=reuse)) for reuse in (True, False))
    entry = report(reply)
    assert entry == report(plain)
    assert (entry["patches_encoded"], entry["tokens_kept"]) == (entry["patches"], entry["tokens"])
    assert_same(reply, plain)


@pytest.mark.parametrize("family", ["smolvlm", "qwen3_vl"])
def test_reuse_and_its_threshold_are_in_the_cache_keys(server, clip_of):
    clip, earlier = clip_of("moving"), []
    for fields in (
        {"video_reuse": False, **UNPRUNED},
        UNPRUNED,
        {"video_reuse_threshold": 70, **UNPRUNED},
        {},
        {"video_reuse": False, "video_pruning_method": "changed"},
        {"video_reuse": False, "video_pruning_method": "changed", "video_reuse_threshold": 70},
    ):
        reply, again = (server.chat(probe(clip, cache_salt="keys", **fields)) for _ in range(2))
        assert report(reply)["patches_encoded"] > 0 == report(again)["patches_encoded"]
        alone = server.chat(probe(clip, **fields))
        assert_same(reply, alone)
        assert_same(again, alone)
        assert pytest.approx(likeliest(reply), abs=EXACT) not in earlier
        earlier.append(likeliest(reply))


@one_family
def test_a_request_overrides_the_servers_flags(model, server, clip_of):
    clip = clip_of("moving")
    body = probe(clip)
    del body["video_reuse"]
    with Server(model, *FLOAT32, "--video-reuse", "--video-reuse-threshold", 70) as reusing:
        assert_same(reusing.chat(body), server.chat(probe(clip, video_reuse_threshold=70)))
        for fields in ({"video_reuse": False}, {"video_reuse_threshold": 7}):
            assert_same(reusing.chat({**body, **fields}), server.chat(probe(clip, **fields)))


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl"])
def test_videos_encoded_together_do_not_disturb_each_other(server, clip_of):
    clips = [clip_of("moving", LONG), clip_of("cut", LONG), clip_of("blinking"), clip_of("cut")]
    alone = [server.chat(probe(clip)) for clip in clips]
    # Each takes the encoder from those before it.
    bodies = [probe(clip, priority=-index) for index, clip in enumerate(clips)]
    with ThreadPoolExecutor(len(clips)) as pool:
        for reply, expected in zip(pool.map(server.chat, bodies), alone, strict=True):
            assert report(reply) == report(expected)
            assert_same(reply, expected)


@one_family
def test_two_videos_of_one_request_share_no_patches(server, clip_of):
    clips = clip_of("still"), clip_of("blinking")  # The second starts as the first ends.
    both = server.chat(probe(*clips))["stillframe"]["media"]
    assert both == [report(server.chat(probe(clip))) for clip in clips]


@one_family
def test_a_dropped_request_gives_its_memory_back(server, clip_of):
    held = ("stillframe:media_memory_bytes", "stillframe:encoder_cache_in_use_bytes")
    running = "vllm:num_requests_running"
    clip = clip_of("moving", LONG)
    expected = server.chat(probe(clip))
    for gauges in ((held[0], running), (held[1], running), (running,)):
        wait_until(lambda: not any(map(server.metric, (*held, running))))
        with contextlib.closing(server.send(CHAT, probe(clip, max_tokens=None))):
            wait_until(lambda gauges=gauges: any(map(server.metric, gauges)))
    wait_until(lambda: not any(map(server.metric, (*held, running))))
    assert_same(server.chat(probe(clip)), expected)
