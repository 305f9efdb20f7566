"""Reuse in `ask`, `inspect` and `plan`."""

import pytest

from tests.models.qwen.asking import ask
from tests.prune.reuse.asking import FLOAT32, assert_matches, probe, report
from tests.prune.reuse.rule import Rule
from tests.support.command import refusal, run, run_json

one_family = pytest.mark.parametrize("family", ["qwen2_5_vl"])


@one_family
def test_the_flags_reach_the_encoder(model, oracle, clip_of):
    clip = clip_of("moving")
    reply = ask(model, [clip], "--threads", 1, "--video-reuse", "--video-reuse-threshold", 40)
    assert report(reply)["reuse"] == {"threshold": 40}
    assert_matches(oracle.expect(clip, Rule(40)), reply, "changed")


@one_family
@pytest.mark.parametrize("threshold", [-1, 255.5, "nan"])
def test_a_threshold_out_of_range_is_refused(model, clip_of, threshold):
    flags = ("--model", model, "--video-reuse", "--video-reuse-threshold", threshold)
    assert "from 0 to 255" in refusal("ask", clip_of("still"), "Why?", *flags, status=2)


@pytest.mark.parametrize("scene", ["blinking", "drifting", "cut"])
def test_inspect_foretells_a_run(model, server, oracle, clip_of, scene):
    clip = clip_of(scene)
    inspected = run_json("inspect", clip, "--model", model)
    assert inspected["reuse"] is None
    assert inspected["patches_with_reuse"] == report(server.chat(probe(clip)))["patches_encoded"]
    share = float(oracle.expect(clip).changed.double().mean())
    assert inspected["changed_share"] == pytest.approx(share, abs=1e-4)


def test_inspect_counts_the_tokens_that_reuse_leaves(model, clip_of):
    clip = clip_of("moving")
    inspected = run_json("inspect", clip, "--model", model, "--video-reuse")
    asked = run_json("ask", clip, "", "--model", model, "--video-reuse", "--max-tokens", 1)
    assert inspected["prompt_tokens"] == asked["usage"]["prompt_tokens"]
    assert report(asked)["tokens_kept"] < report(asked)["tokens"]


@one_family
def test_inspect_as_text(model, clip_of):
    command = ("inspect", clip_of("moving"), "--model", model)
    entry = run_json(*command)
    changed, encoded = entry["changed_share"], entry["patches_with_reuse"] / entry["patches"]
    line = f"changes  {changed:.0%} of the patches; --video-reuse encodes {encoded:.0%}"
    assert line in run(*command).stdout.splitlines()


@one_family
@pytest.mark.parametrize(
    ("scene", "flags", "suggests"),
    [("still", (), True), ("all_new", (), False), ("still", ("--video-reuse",), False)],
)
def test_ask_suggests_reuse_where_it_would_save_much(model, clip_of, scene, flags, suggests):
    common = ("--model", model, "--max-tokens", 1, *FLOAT32)
    result = run("ask", clip_of(scene), "Why?", *common, *flags)
    assert result.returncode == 0, result.stderr
    assert ("--video-reuse" in result.stderr) == suggests
    assert ("skip 83%" in result.stderr) == suggests


def test_the_planned_memory_does_not_grow_with_the_frames(model):
    def parts(*flags):
        table = run_json("plan", model, *FLOAT32, *flags)["parts"]
        return {name: table.get(name, {}).get("bytes", 0) for name in names}

    names = ("patch_cache", "encoder_workspace")
    few, many = (parts("--video-reuse", "--num-frames", count) for count in (4, 40))
    assert parts()["patch_cache"] == 0
    for name in names:
        assert 0 < many[name] <= few[name]
