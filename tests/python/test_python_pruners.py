import itertools
import re
import subprocess
import sys

import numpy as np
import pytest

from stillframe import Error, pruner
from tests.models.qwen.tiny_qwen import FAMILIES
from tests.python.asking import assert_same, chat, logprobs
from tests.support import ROOT
from tests.support.drawing import save_clip, texture

NAMES = (f"own-{number}" for number in itertools.count())


def with_pruner(llm, clip, function, needs_changes=False, video_reuse=False):
    pruner(name := next(NAMES), needs_changes=needs_changes)(function)
    pruning = {"video_pruning_method": name, "video_pruning_rate": 0 if needs_changes else 0.5}
    return chat(llm, {"video": clip}, video_reuse=video_reuse, **pruning)


def evs(embeddings, rate):
    units = embeddings / np.linalg.norm(embeddings, axis=-1, keepdims=True)
    change = np.concatenate(
        [np.full(units.shape[1:3], 9)[None], 1 - (units[1:] * units[:-1]).sum(-1)]
    )
    return np.argsort(-change.ravel(), kind="stable")[: int((1 - rate) * change.size)]


@pytest.mark.parametrize("family", ["smolvlm", *FAMILIES])
def test_evs_in_numpy_gives_the_built_in_answer(llm_of, family, clip):
    output = with_pruner(llm_of(family), clip, evs)
    [video] = output.stillframe["media"]
    assert video["tokens_kept"] == video["tokens"] // 2
    assert_same(output, chat(llm_of(family), {"video": clip}, video_pruning_rate=0.5))


# A corner token changes once. Reuse adds the two beside it, and the last slice.
@pytest.mark.parametrize(("reuse", "kept"), [(False, 60 + 1), (True, 60 + 3 + 60)])
def test_a_mask_of_changes(llm, tmp_path, reuse, kept):
    frames = np.stack([texture((280, 168))] * 40)
    frames[20:, :28, :28] = 0
    clip = save_clip(tmp_path / "a.mp4", list(frames))
    output = with_pruner(
        llm, clip, lambda _, __, changed: changed, needs_changes=True, video_reuse=reuse
    )
    [video] = output.stillframe["media"]
    assert video["tokens_kept"] == kept
    built_in = chat(llm, {"video": clip}, video_pruning_method="changed", video_reuse=reuse)
    assert_same(output, built_in)


def test_merged_values_follow_their_indices(llm, clip):
    kept = np.array([40, 3, 17])

    def scaled(gain):
        return lambda values, _: (kept, gain * values.reshape(-1, values.shape[-1])[kept])

    plain = with_pruner(llm, clip, lambda *_: kept)
    assert_same(with_pruner(llm, clip, scaled(1)), plain)
    assert logprobs(with_pruner(llm, clip, scaled(-1))) != pytest.approx(logprobs(plain), abs=0.01)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ([0.5], "must give a mask of the shape (5, 3, 5) or a list of indices"),
        (None, "must give a mask"),
        (np.ones((3, 5, 5), bool), "must give a mask"),
        ([1, 1], "distinct indices below 75"),
        ([2**40], "distinct indices below 75"),
        (([0], np.zeros((1, 3))), "must give values of the shape (1, 64)"),
    ],
)
def test_a_wrong_result_fails_its_request(llm, clip, result, cause):
    with pytest.raises(Error, match=re.escape(cause)):
        with_pruner(llm, clip, lambda *_: result)


def test_its_own_exception_reaches_the_caller(llm, clip):
    with pytest.raises(ZeroDivisionError):
        with_pruner(llm, clip, lambda _, rate: 1 / (rate - 0.5))
    assert chat(llm, {"video": clip}).outputs[0].token_ids


def test_the_example(model, clip, script_environment):
    example = ROOT / "examples" / "own_pruner.py"
    command = [sys.executable, example, clip, "What happens?", model]
    result = subprocess.run(command, env=script_environment, capture_output=True, check=True)
    assert result.stdout.endswith(b"Kept 38 of 75\n")
    assert b"leaked" not in result.stderr
