"""One question through Python and through the command, in a form that can be compared."""

import pytest

from stillframe import SamplingParams
from tests.support.command import run_json

QUESTION = "What happens?"
GREEDY = SamplingParams(temperature=0, max_tokens=4, logprobs=5)


def qwen_prompt(*kinds):
    """As a vLLM script spells it out."""
    media = "".join(f"<|vision_start|><|{kind}_pad|><|vision_end|>" for kind in kinds)
    return f"<|im_start|>user\n{media}{QUESTION}<|im_end|>\n<|im_start|>assistant\n"


def turn(*parts):
    return [{"role": "user", "content": [*parts, {"type": "text", "text": QUESTION}]}]


def generate(llm, prompt, params=GREEDY):
    [output] = llm.generate(prompt, params, use_tqdm=False)
    return output


def about(llm, kind, item, **fields):
    prompt = {"prompt": qwen_prompt(kind), "multi_modal_data": {kind: item}}
    return generate(llm, prompt | fields)


def chat(llm, *parts, **fields):
    [output] = llm.chat(turn(*parts), GREEDY, use_tqdm=False, **fields)
    return output


def logprobs(output):
    return [entry.logprob for step in output.outputs[0].logprobs for entry in step.values()]


def assert_same(output, other, within=1e-5):
    assert output.prompt_token_ids == other.prompt_token_ids
    assert logprobs(output) == pytest.approx(logprobs(other), abs=within)


def assert_as_the_command(output, model, *arguments):
    flags = ("--model", model, "--dtype", "float32", "--max-tokens", 4, "--top-logprobs", 5)
    completion = run_json("ask", *arguments, QUESTION, *flags)
    steps = completion["choices"][0]["logprobs"]["content"]
    assert len(steps) == 4
    expected = [entry["logprob"] for step in steps for entry in step["top_logprobs"]]
    assert logprobs(output) == pytest.approx(expected, abs=1e-5)
    assert output.outputs[0].text == completion["choices"][0]["message"]["content"]
    assert tokens_kept(output.stillframe) == tokens_kept(completion["stillframe"])


def tokens_kept(report):
    return {item["kind"]: item["tokens_kept"] for item in report["media"]}
