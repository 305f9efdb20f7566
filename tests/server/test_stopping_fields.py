"""Where an answer ends and what it shows, streamed and whole."""

import pytest

from tests.server.calling import COMPLETIONS
from tests.support.server import question

FLAGS = ("--max-model-len", 64)
END = 49279  # <end_of_utterance>
IMAGE = 49190  # <image>, which is special and ends nothing


@pytest.fixture(params=["whole", "streamed"])
def answer(server, request):
    """Gives the text, the number of tokens, the finish_reason and the stop_reason."""

    def answer(**fields):
        body = question("Hello", max_tokens=8, return_token_ids=True) | fields
        if request.param == "whole":
            choices = server.chat(body)["choices"]
        else:
            choices = [chunk["choices"][0] for chunk in server.stream(body)]
        assert not any(choice["finish_reason"] for choice in choices[:-1])
        return (
            "".join((choice.get("delta") or choice["message"])["content"] for choice in choices),
            sum(len(choice.get("token_ids", [])) for choice in choices),
            choices[-1]["finish_reason"],
            choices[-1]["stop_reason"],
        )

    return answer


@pytest.fixture(scope="module")
def unstopped(server):
    body = question("Hello", max_tokens=8, logprobs=True, return_token_ids=True)
    return server.chat(body)["choices"][0]


@pytest.fixture(scope="module")
def words(unstopped):
    return [entry["token"] for entry in unstopped["logprobs"]["content"]]


def test_max_completion_tokens_wins_over_max_tokens(answer, words):
    assert answer(max_tokens=2) == ("".join(words[:2]), 2, "length", None)
    assert answer(max_tokens=2, max_completion_tokens=3) == ("".join(words[:3]), 3, "length", None)


@pytest.mark.parametrize("max_tokens", [None, 1000])
def test_the_context_ends_an_answer(server, max_tokens):
    body = {"prompt": [5] * 60, "max_tokens": max_tokens, "temperature": 0}
    _, reply = server.call(COMPLETIONS, body)
    assert (reply["usage"]["total_tokens"], reply["choices"][0]["finish_reason"]) == (64, "length")


@pytest.mark.parametrize("include", [False, True])
def test_a_stop_string_may_span_tokens(answer, words, include):
    stop = words[2][-1] + words[3] + words[4][0]
    text = "".join(words[:3])[:-1] + (stop if include else "")
    for field in (stop, ["never said", stop]):
        assert answer(stop=field, include_stop_str_in_output=include) == (text, 5, "stop", stop)


def test_the_start_of_a_stop_string_is_given_back(answer, words):
    stops = [words[2] + "☃", words[-1] + "☃"]
    assert answer(stop=stops) == ("".join(words), 8, "length", None)


def test_the_prompt_holds_no_stop_string(answer):
    assert answer(stop=["Hello", "Assistant:"])[2] == "length"


@pytest.mark.parametrize("include", [False, True])
def test_stop_token_ids(answer, unstopped, words, include):
    token = unstopped["token_ids"][3]
    fields = {"stop_token_ids": [token], "include_stop_str_in_output": include, "ignore_eos": True}
    assert answer(**fields) == ("".join(words[: 3 + include]), 4, "stop", token)


def test_the_end_token_stops_unless_ignored(answer):
    assert answer(logit_bias={END: 100}) == ("", 1, "stop", None)
    assert answer(logit_bias={END: 100}, ignore_eos=True) == ("", 8, "length", None)


def test_min_tokens_holds_off_every_kind_of_stop(answer, unstopped, words):
    assert answer(logit_bias={END: 100}, min_tokens=3) == ("".join(words[:3]), 4, "stop", None)
    assert answer(stop=words[1], min_tokens=3) == ("".join(words), 8, "length", None)
    assert answer(stop_token_ids=unstopped["token_ids"][:1], min_tokens=3)[1] > 3


@pytest.mark.parametrize(("skip", "text"), [(None, ""), (False, "<image><image>")])
def test_skip_special_tokens(answer, skip, text):
    assert answer(logit_bias={IMAGE: 100}, max_tokens=2, skip_special_tokens=skip)[0] == text


def test_a_character_may_span_tokens(answer, tiny_oracle):
    lead, trail = (tiny_oracle.token_id({"bytes": [byte]}) for byte in "é".encode())
    # The prompt has neither, and the penalty halves the first one's score once it has been said.
    fields = {"logit_bias": {lead: 100, trail: 80}, "repetition_penalty": 2}
    assert answer(**fields, max_tokens=2)[0] == "é"
    assert answer(**fields, max_tokens=1)[0] == "\N{REPLACEMENT CHARACTER}"
