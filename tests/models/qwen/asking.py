"""Runs the command as these tests need it, and holds its answer against the oracle's."""

import json

import pytest

from tests.models.qwen.oracle import QUESTION
from tests.support.command import run_json

EXACT = 0.002
ANSWER_TOKENS = 4


def ask(model, files, *flags, quantization="none"):
    common = ("--quantization", quantization, "--max-tokens", ANSWER_TOKENS, "--top-logprobs", 5)
    return run_json("ask", *files, QUESTION, "--model", model, *common, *flags)


def processor_flag(**keys):
    return "--mm-processor-kwargs", json.dumps(keys)


def logprobs(completion):
    return completion["choices"][0]["logprobs"]["content"]


def assert_agrees(oracle, prompt, completion):
    media = completion["stillframe"]["media"]
    assert [(entry["kind"], entry["tokens"], entry["tokens_kept"]) for entry in media] == [
        (item.kind, len(item.slots), len(item.kept)) for item in prompt.items
    ]
    for entry, item in zip(media, prompt.items, strict=True):
        if item.kind == "video":  # Less the repeat that makes a pair of a lone frame.
            assert entry["times"] == pytest.approx(sorted(set(item.times)), abs=1e-3)
    assert completion["usage"]["prompt_tokens"] == int(prompt.kept.sum())
    assert len(logprobs(completion)) == ANSWER_TOKENS
    assert oracle.gap(prompt, completion) < EXACT
