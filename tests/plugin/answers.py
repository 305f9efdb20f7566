import json

import pytest

from tests.models.qwen.asking import EXACT, logprobs
from tests.support.command import run


def ask(model, files, *flags, env=None):
    """The completion, the warnings on standard error, and the device that it names."""
    common = ("--quantization", "none", "--max-tokens", 8, "--top-logprobs", 5, "--json")
    result = run("ask", *files, "What is this?", "--model", model, *common, *flags, env=env)
    assert result.returncode == 0, result.stderr
    warnings = [line for line in result.stderr.splitlines() if line.startswith("warning")]
    return json.loads(result.stdout), warnings, result.stderr.splitlines()[-1].split(" | ")[-1]


def likeliest(completion):
    return [entry["logprob"] for step in logprobs(completion) for entry in step["top_logprobs"]]


def assert_same(completion, expected):
    assert completion["choices"][0]["message"] == expected["choices"][0]["message"]
    assert completion["stillframe"]["media"] == expected["stillframe"]["media"]
    assert likeliest(completion) == pytest.approx(likeliest(expected), abs=EXACT)
