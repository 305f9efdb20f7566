"""Each field that shapes the choice of a token does so, and by the right amount."""

import math
from collections import Counter

import pytest
import torch

from tests.server.calling import HELLO, SMALL, text_of
from tests.support.checkpoint_files import edit_json
from tests.support.server import Server, question

SHARES = [0.4, 0.3, 0.2, 0.1]
REPORT = {"logprobs": True, "return_token_ids": True, "return_tokens_as_token_ids": True}


@pytest.fixture(scope="module")
def loaded_die(server):
    """A logit_bias that leaves four first tokens, with SHARES as their probabilities."""
    reply = server.chat(HELLO | REPORT | {"top_logprobs": 20})
    top = reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    return {
        entry["token"].removeprefix("token_id:"): 50 + math.log(share) - entry["logprob"]
        for entry, share in zip(top[::-5], SHARES, strict=True)
    }


def throw(server, die, n=64, **fields):
    """How often each face came up."""
    body = {"messages": HELLO["messages"], "max_tokens": 1, "n": n, "seed": 1, "logit_bias": die}
    choices = server.chat(body | {"return_token_ids": True} | fields)["choices"]
    return Counter(list(die).index(str(choice["token_ids"][0])) for choice in choices)


@pytest.mark.parametrize(
    ("fields", "faces"),
    [
        ({"top_k": -1, "top_p": 1, "min_p": 0}, 4),
        ({"temperature": 0}, 1),
        ({"temperature": 1e-30}, 1),
        ({"top_k": 1}, 1),
        ({"top_k": 3}, 3),
        ({"top_p": 1e-9}, 1),
        ({"top_p": 0.69}, 2),
        ({"top_p": 0.71}, 3),
        ({"min_p": 0.51}, 2),
        ({"min_p": 0.49}, 3),
        ({"min_p": 1}, 1),
        ({"top_k": 2, "top_p": 0.55}, 1),  # top_p takes its share of what top_k left.
        ({"temperature": 0.5, "top_p": 0.8}, 2),  # And both come after the temperature.
        ({"temperature": 0.5, "min_p": 0.3}, 2),
    ],
    ids=str,
)
def test_truncation_leaves_the_likeliest(server, loaded_die, fields, faces):
    assert sorted(throw(server, loaded_die, **fields)) == list(range(faces))


@pytest.mark.parametrize("temperature", [None, 0.4])
def test_frequencies_follow_the_temperature(server, loaded_die, temperature):
    counts = throw(server, loaded_die, n=256, temperature=temperature)
    weights = [share ** (1 / (temperature or 1)) for share in SHARES]
    expected = [weight / sum(weights) for weight in weights]
    assert [counts[face] / 256 for face in range(4)] == pytest.approx(expected, abs=0.08)


def test_only_a_seed_repeats_an_answer(server):
    def answer(seed):
        return text_of(server.chat(HELLO | {"temperature": 1, "seed": seed}))

    seeds = [0, 7, -7, 2**40 + 7]
    assert list(map(answer, seeds)) == list(map(answer, seeds))
    assert len({answer(seed) for seed in [*seeds, None, None]}) == 6


def test_a_bias_of_minus_100_bars_a_token(server):
    def first_step(**fields):
        reply = server.chat(HELLO | REPORT | {"top_logprobs": 2} | fields)
        return reply["choices"][0]["logprobs"]["content"][0]

    best, second = first_step()["top_logprobs"]
    step = first_step(logit_bias={best["token"].removeprefix("token_id:"): -100})
    assert step["token"] == second["token"]
    assert step["top_logprobs"][0]["token"] == best["token"]


def test_logprobs_come_before_the_temperature(server, tiny_oracle):
    fields = {"temperature": 1.7, "top_k": 50, "seed": 0, "logprobs": True, "top_logprobs": 20}
    reply = server.chat(HELLO | fields)
    assert tiny_oracle.logprob_gap(tiny_oracle.prepare([], "Hello"), reply) < 2e-3


@pytest.mark.parametrize(
    "penalties",
    [
        {"presence_penalty": 2},
        {"presence_penalty": -2},
        {"frequency_penalty": 0.7},
        {"frequency_penalty": -0.7},
        {"repetition_penalty": 1.2},
        {"repetition_penalty": 0.8},
        {"presence_penalty": 1, "frequency_penalty": 0.5, "repetition_penalty": 1.1},
    ],
    ids=str,
)
def test_penalties_follow_their_formulas(server, tiny_oracle, penalties):
    # Favourites, for there to be repeats. Two are in the prompt, which only repetition counts.
    favourites = tiny_oracle.processor.tokenizer.encode(" one two three four five six")
    body = question("Count one two", max_tokens=20, **REPORT)
    body["logit_bias"] = bias = {token: 20 - rank / 3 for rank, token in enumerate(favourites)}
    reply = server.chat(body | penalties)
    prompt, (choice,) = reply["prompt_token_ids"], reply["choices"]
    answer = choice["token_ids"]
    assert answer != server.chat(body)["choices"][0]["token_ids"]

    with torch.inference_mode():
        steps = tiny_oracle.model(torch.tensor([prompt + answer[:-1]])).logits[0, -len(answer) :]
    for i, logits in enumerate(steps):
        reported = choice["logprobs"]["content"][i]["logprob"]
        assert reported == pytest.approx(float(logits.log_softmax(0)[answer[i]]), abs=2e-3)
        scores = logits.clone()
        scores[favourites] += torch.tensor(list(bias.values()))
        for token in set(prompt + answer[:i]):
            scores[token] /= penalties.get("repetition_penalty", 1) ** scores[token].sign()
        for token, times in Counter(answer[:i]).items():
            scores[token] -= penalties.get("presence_penalty", 0)
            scores[token] -= penalties.get("frequency_penalty", 0) * times
        assert scores[answer[i]] > scores.max() - 2e-3


@pytest.mark.parametrize(
    ("flags", "faces"),
    [
        ((), 2),
        (("--generation-config", "vllm"), 4),
        (("--override-generation-config", '{"top_k": 3}'), 3),
        (("--generation-config", "vllm", "--override-generation-config.temperature", 0), 1),
    ],
    ids=str,
)
def test_defaults_come_from_the_generation_config(model_copy, loaded_die, flags, faces):
    edit_json(model_copy / "generation_config.json", lambda config: config.update(top_k=2))
    with Server(model_copy, *SMALL, *flags) as server:
        assert len(throw(server, loaded_die)) == faces
        assert len(throw(server, loaded_die, top_k=0, temperature=1)) == 4


def test_a_generation_config_that_does_not_sample_is_greedy(model_copy, loaded_die):
    edit_json(model_copy / "generation_config.json", lambda config: config.update(do_sample=False))
    with Server(model_copy, *SMALL) as server:
        assert len(throw(server, loaded_die)) == 1


def test_the_generation_config_may_limit_the_length(serve):
    with serve("--override-generation-config.max_new_tokens", 3) as server:
        assert server.chat(question("Hello"))["usage"]["completion_tokens"] == 3


def test_the_servers_seed_repeats_a_run_and_yields_to_a_requests_own(serve, server):
    sampled = HELLO | {"temperature": 1}

    def answers(seed):
        with serve("--seed", seed) as seeded:
            return [
                text_of(seeded.chat(body)) for body in (sampled, sampled, sampled | {"seed": 5})
            ]

    first, again, other = answers(1), answers(1), answers(2)
    assert first == again
    assert first[1] != first[0] != other[0]
    assert first[2] == other[2] == text_of(server.chat(sampled | {"seed": 5}))
