"""Every answer that ends with `stop` has its form, whatever the tokenizer and the load."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from jsonschema import Draft202012Validator

from tests.grammar.random_schemas import random_schema
from tests.models.gemma.tiny_gemma import save_tiny_gemma
from tests.models.nemotron.tiny_nemotron import save_tiny_nemotron
from tests.support.command import run_json
from tests.support.server import Server, question
from tests.support.steering import closing_bias

SCHEMAS = 40
MAX_TOKENS = 120
ANSWERS = 3


@pytest.fixture(scope="module", params=["smolvlm", "qwen", "gemma", "nemotron"])
def model(request, tmp_path_factory):
    """A real byte-level vocabulary, one of single bytes, one with byte fallback, and a hybrid."""
    if request.param in ("smolvlm", "qwen"):
        return request.getfixturevalue("tiny_model" if request.param == "smolvlm" else "qwen")
    save = save_tiny_gemma if request.param == "gemma" else save_tiny_nemotron
    return save(tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="module")
def server(model):
    """Its KV cache holds a single context, so most requests are preempted or wait."""
    flags = ("--threads", 1, "--max-model-len", 512, "--max-num-seqs", 16)
    kv_cache = run_json("plan", model, *flags)["parts"]["kv_cache"]
    with Server(model, *flags, "--kv-cache-memory-bytes", kv_cache["bytes"] // 4) as server:
        yield server


def answers(server, model, form, seed):
    sampling = {"temperature": [1, 1, 1.5, 0][seed % 4], "top_k": [0, 20][seed % 2], "seed": seed}
    body = question("Go.", structured_outputs=form, n=ANSWERS, max_tokens=MAX_TOKENS)
    body |= sampling | {"logit_bias": closing_bias(model), "return_token_ids": True}
    choices = server.chat(body)["choices"]
    for choice in choices:
        assert choice["finish_reason"] == "stop" or len(choice["token_ids"]) == MAX_TOKENS
    return [choice["message"]["content"] for choice in choices if choice["finish_reason"] == "stop"]


def test_every_finished_answer_follows_its_schema(server, model):
    def check(seed):
        schema = random_schema(random.Random(f"{model.name[:4]}{seed}"))
        validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
        texts = answers(server, model, {"json": schema}, seed)
        for text in texts:
            assert validator.is_valid(json.loads(text)), (schema, text)
        return len(texts)

    with ThreadPoolExecutor(12) as pool:
        finished = sum(pool.map(check, range(SCHEMAS)))
    assert finished > SCHEMAS * ANSWERS / 2
    assert server.metric("vllm:num_preemptions_total") > 0


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ({"choice": ["yes", "yes, but", " no", 'é"\\\n']}, r'yes|yes, but| no|é"\\\n'),
        ({"regex": r" ?[^a-z]{2}视\d+"}, r" ?[^a-z]{2}视\d+"),
        ({"grammar": 'root ::= "(" root ")" | [0-9]'}, r"\(*\d\)*"),
        ({"grammar": 'start: "<" WORD ">"\nWORD: /[a-c]{1,3}/'}, r"<[a-c]{1,3}>"),
        ({"json_object": True}, r"\{.*\}"),
    ],
    ids=["choice", "regex", "gbnf", "lark", "object"],
)
def test_every_finished_answer_has_its_other_form(server, model, form, pattern):
    texts = [text for seed in range(3) for text in answers(server, model, form, seed)]
    assert texts
    for text in texts:
        assert re.fullmatch(pattern, text)
