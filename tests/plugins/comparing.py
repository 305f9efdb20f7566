"""A plugin's answers beside the CPU's in float32."""

import json

from tests.models.gemma.tiny_gemma4 import KINDS
from tests.models.qwen.tiny_qwen import FAMILIES as QWEN_FAMILIES
from tests.models.qwen.tiny_qwen import LATER_FAMILIES
from tests.support.command import run

FAMILIES = ["smolvlm", *QWEN_FAMILIES, *LATER_FAMILIES, "gemma", *KINDS, "nemotron"]
IN_FLOAT32 = ("--device", "cpu", "--quantization", "none")


def ask(model, files, *flags, env=None):
    """It must not warn, as it would if it had fallen back on the host."""
    limits = ("--max-tokens", 4, "--top-logprobs", 20, "--json")
    result = run("ask", *files, "What is here?", "--model", model, *limits, *flags, env=env)
    assert result.returncode == 0, result.stderr
    assert "on the host" not in result.stderr
    assert "on the CPU" not in result.stderr
    return json.loads(result.stdout)


def gap(entry, ours, listed):
    """Several tokens may have the same bytes. If fewer of them are `listed` than are `ours`, this
    may be one that is not, and that is at most as likely as the last that is."""
    own, same = ([x for x in each if x["bytes"] == entry["bytes"]] for each in (ours, listed))
    if len(same) < len(own):
        same.append(listed[-1])
    return min(abs(entry["logprob"] - other["logprob"]) for other in same)


def gaps(reply, expected):
    """Between log-probabilities, for each step until two tokens that nearly tie send the answers
    different ways."""
    steps = (each["choices"][0]["logprobs"]["content"] for each in (reply, expected))
    for ours, theirs in zip(*steps, strict=False):
        top = ours["top_logprobs"]
        yield max(gap(entry, top, theirs["top_logprobs"]) for entry in top)
        if ours["bytes"] != theirs["bytes"]:
            return


def assert_close(reply, expected, tolerance):
    found = list(gaps(reply, expected))
    assert len(found) > 1, "no step of generation was compared"
    assert max(found) < tolerance
