"""Answers with reuse, against the full encoder and against the rule in PyTorch."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from tests.models.qwen.asking import EXACT
from tests.models.qwen.tiny_qwen import FAMILIES
from tests.prune.reuse.asking import UNPRUNED, assert_matches, assert_same, probe, report
from tests.prune.reuse.rule import Rule
from tests.prune.reuse.scenes import SLICES


@pytest.mark.parametrize(("scene", "slices"), [("still", 1), ("all_new", SLICES)])
def test_no_change_and_all_change_equal_the_full_encoder(server, stage, clip_of, scene, slices):
    reply = server.chat(probe(clip_of(scene), **UNPRUNED))
    full = server.chat(probe(clip_of(scene), video_reuse=False))
    assert report(reply)["patches_encoded"] == slices * stage.patches
    assert report(full)["patches_encoded"] == SLICES * stage.patches
    assert_same(reply, full)


@pytest.mark.parametrize("scene", ["moving", "blinking", "drifting", "exposure_beyond", "cut"])
def test_some_change_follows_the_rule(server, oracle, stage, clip_of, scene):
    clip = clip_of(scene)
    expected = oracle.expect(clip)
    counts = expected.encoded.sum(dim=(1, 2)).tolist()
    assert any(0 < count < stage.patches for count in counts)
    if scene == "cut":
        assert counts[3] == stage.patches > counts[4]
        assert not expected.changed[3, :2, :2].any()
    if scene == "drifting":
        assert counts[1] == 0 < counts[2]
    assert_matches(expected, server.chat(probe(clip, **UNPRUNED)), "none")
    assert_matches(expected, server.chat(probe(clip)), "changed")


@pytest.mark.parametrize("family", ["qwen2_vl"])
@pytest.mark.parametrize(("scene", "later"), [("four_fifths", 112 + 8), ("lagging", 5 + 5)])
def test_the_edges_of_the_rule(server, oracle, clip_of, scene, later):
    expected = oracle.expect(clip_of(scene))
    assert expected.encoded[1:].sum(dim=(1, 2)).max() == later
    assert_matches(expected, server.chat(probe(clip_of(scene))), "changed")


def test_a_small_shake_is_no_change(server, oracle, stage, clip_of):
    clip = clip_of("shaking")
    expected = oracle.expect(clip)
    encoded = expected.encoded.sum(dim=(1, 2))
    unaided = oracle.expect(clip, Rule(undoes_shake=False)).encoded.sum(dim=(1, 2))
    assert encoded[1] < stage.patches == unaided[1] == encoded[5]
    assert_matches(expected, server.chat(probe(clip)), "changed")


def test_a_change_of_detail_falls_back(server, oracle, clip_of):
    clip = clip_of("sharpening")
    expected = oracle.expect(clip, Rule(threshold=2))
    assert expected.encoded.flatten(1).all(dim=1).nonzero().flatten().tolist() == [0, 2, 5]
    assert_matches(expected, server.chat(probe(clip, video_reuse_threshold=2)), "changed")


@pytest.mark.quick
def test_evs_prunes_what_reuse_encoded(server, oracle, clip_of):
    # So few are kept that none is a wholly reused token, whose scores differ only by rounding.
    clip, rate = clip_of("moving"), 0.75
    reply = server.chat(probe(clip, video_pruning_rate=rate))
    assert_matches(oracle.expect(clip), reply, "evs", rate)


def test_exposure_inside_the_limit_is_no_change(server, oracle, stage, clip_of):
    clip = clip_of("exposure_inside")
    reply = server.chat(probe(clip))
    assert report(reply)["patches_encoded"] == stage.patches
    assert_matches(oracle.expect(clip), reply, "changed")
    assert oracle.expect(clip, Rule(gain_limit=0)).encoded[1].all()


@pytest.mark.parametrize("threshold", [0, 2.5, 40, 255])
@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl"])
def test_other_thresholds(server, oracle, clip_of, threshold):
    clip = clip_of({0: "faint", 2.5: "drifting"}.get(threshold, "moving"))
    expected = oracle.expect(clip, Rule(threshold))
    assert not expected.encoded.equal(oracle.expect(clip).encoded)
    assert_matches(expected, server.chat(probe(clip, video_reuse_threshold=threshold)), "changed")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_short_last_slice_repeats_its_frame(server, oracle, stage):
    jpegs = [io.BytesIO() for _ in range(7)]
    for file, frame in zip(jpegs, stage.frames("moving"), strict=False):
        Image.fromarray(frame).save(file, "JPEG", subsampling=0)
    data = ",".join(base64.b64encode(file.getvalue()).decode() for file in jpegs)
    part = {"type": "video_url", "video_url": {"url": f"data:video/jpeg;base64,{data}"}}
    expected = oracle.expect_of_list([np.asarray(Image.open(file)) for file in jpegs])
    assert 0 < expected.encoded[-1].sum() < stage.patches
    assert_matches(expected, server.chat(probe(part, **UNPRUNED)), "none")
    assert_matches(expected, server.chat(probe(part)), "changed")


def test_the_comparison_can_fail(server, oracle, clip_of):
    clip = clip_of("exposure_beyond")
    reply = server.chat(probe(clip, **UNPRUNED))
    everything = Rule(threshold=0)
    assert oracle.expect(clip, everything).encoded.all()
    for rule in (everything, Rule(gain_limit=0), Rule(gain_limit=1)):
        assert oracle.expect(clip, rule).gap(reply, "none") > 5 * EXACT, rule

    clip = clip_of("moving")
    expected = oracle.expect(clip)
    full = server.chat(probe(clip, video_reuse=False))
    assert expected.gap(full, "none") > 5 * EXACT
    reply = server.chat(probe(clip, **UNPRUNED))
    assert oracle.expect(clip, Rule(summaries=False)).gap(reply, "none") > 5 * EXACT
