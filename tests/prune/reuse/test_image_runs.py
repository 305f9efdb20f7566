"""Frames that are sent as a run of images."""

import pytest
from PIL import Image

from tests.prune.reuse.asking import assert_same, likeliest, probe
from tests.support.server import media_part

UNTILED = {"mm_processor_kwargs": {"do_image_splitting": False}}
one_family = pytest.mark.parametrize("family", ["qwen2_5_vl"])


@pytest.fixture
def images_of(stage, tmp_path):
    def images_of(scene, count=4):
        files = [tmp_path / f"{scene}{i}.png" for i in range(count)]
        frames = stage.frames(scene, count)[:: stage.frames_per_slice]
        for file, frame in zip(files, frames, strict=True):
            Image.fromarray(frame).save(file)
        return files

    return images_of


def encoded(reply):
    return [entry["patches_encoded"] for entry in reply["stillframe"]["media"]]


@pytest.mark.parametrize("scene", ["still", "all_new"])
def test_no_change_and_all_change_equal_separate_images(server, images_of, scene):
    """SmolVLM cuts these into tiles. A label stands before each, as in Home Assistant."""
    parts = [part for image in images_of(scene) for part in ("Frame:", image)]
    reply, separate = (server.chat(probe(*parts, video_reuse=reuse)) for reuse in (True, False))
    whole = encoded(separate)[0]
    assert encoded(reply) == [whole] + 3 * [0 if scene == "still" else whole]
    assert reply["usage"] == separate["usage"]
    assert_same(reply, separate)


@pytest.mark.parametrize("family", ["smolvlm"])
def test_a_run_is_encoded_as_the_frames_of_a_video_are(server, oracle, images_of, clip_of):
    expected = oracle.expect(clip_of("moving")).encoded.sum(dim=(1, 2)).tolist()[:4]
    assert encoded(server.chat(probe(*images_of("moving"), **UNTILED))) == expected


@one_family
def test_the_caches_never_give_an_image_what_it_was_after_another(server, images_of):
    images = images_of("moving")

    def ask(*images, **fields):
        return server.chat(probe(*images, **fields))

    run = ask(*images[:3], cache_salt="runs")
    assert likeliest(run) != likeliest(ask(*images[:3], video_reuse=False))
    assert encoded(ask(*images[:3], cache_salt="runs")) == [0, 0, 0]
    for others in (images, images[1:], images[2:3], images[::-1]):
        assert_same(ask(*others, cache_salt="runs"), ask(*others))
    exact = {"video_reuse": False}
    assert_same(ask(*images, cache_salt="runs", **exact), ask(*images, **exact))


@one_family
def test_another_size_a_video_and_a_uuid_end_a_run(server, images_of, photo, clip_of):
    [image] = images_of("still", 1)
    named = media_part(image) | {"uuid": "door"}
    for between in (photo, clip_of("still"), named):
        first, _, last = server.chat(probe(image, between, image))["stillframe"]["media"]
        assert first["reuse"] is last["reuse"] is None
    server.chat(probe(image, named, cache_salt="named"))
    recalled = {"type": "image_url", "uuid": "door"}
    assert encoded(server.chat(probe(recalled, image, cache_salt="named"))) == [0, 0]


@one_family
def test_a_conversation_encodes_each_image_once(server, images_of):
    body = probe(cache_salt="turns") | {"messages": []}
    for turn, image in enumerate(images_of("all_new", 3)):
        body["messages"].append({"role": "user", "content": [media_part(image)]})
        assert encoded(server.chat(body))[:-1] == [0] * turn
        body["messages"].append({"role": "assistant", "content": "Seen."})


@one_family
def test_a_run_can_be_pruned_and_drawn(server, images_of):
    fields = {"image_pruning_rate": 0.5, "return_overlay": True}
    reply = server.chat(probe(*images_of("still"), **fields))
    assert_same(reply, server.chat(probe(*images_of("still"), **fields, video_reuse=False)))
    assert reply["stillframe"]["overlay"].startswith("data:image/png")
