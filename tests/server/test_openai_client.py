"""The official client, with its checks of each reply's schema turned on."""

import openai
import pytest

from tests.server.calling import HELLO, SMALL
from tests.support.command import run_json
from tests.support.server import PATIENCE, question

# The client has deprecated /v1/completions.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

NAME = "maker/tiny"
FLAGS = ("--served-model-name", NAME, "alias", "--api-key", "secret")
FLAGS += ("--enable-prompt-tokens-details",)
CHAT = {"model": NAME, **HELLO}
TEXT = {"model": NAME, "prompt": "Once upon a time", "temperature": 0, "max_tokens": 5}


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(
        base_url=f"{server.url}/v1",
        api_key="secret",
        max_retries=0,
        timeout=PATIENCE,
        http_client=openai.DefaultHttpxClient(trust_env=False),
        _strict_response_validation=True,
    ) as client:
        yield client


@pytest.fixture(scope="module")
def lenient(client):
    """The client's schema of a completion wants a finish_reason in every chunk, unlike the API."""
    return client.copy(_extra_kwargs={"_strict_response_validation": False})


def test_models_are_listed(client):
    cards = client.models.list().data
    assert [(card.id, card.max_model_len) for card in cards] == [(NAME, 2048), ("alias", 2048)]


@pytest.mark.parametrize("name", [NAME, "alias"])
def test_each_name_can_be_retrieved_and_asked(client, name):
    assert client.chat.completions.create(**CHAT | {"model": name}).choices
    assert client.models.retrieve(name).id == name


@pytest.mark.quick
def test_chat_agrees_with_transformers(client, tiny_oracle):
    reply = client.chat.completions.create(**CHAT, logprobs=True, top_logprobs=5)
    inputs = tiny_oracle.prepare([], "Hello")
    assert tiny_oracle.logprob_gap(inputs, reply.to_dict()) < 2e-3

    (choice,), usage, prompt = reply.choices, reply.usage, inputs["input_ids"].shape[1]
    assert (reply.model, choice.message.role, choice.finish_reason) == (NAME, "assistant", "length")
    assert choice.message.content == "".join(entry.token for entry in choice.logprobs.content)
    assert (usage.prompt_tokens, usage.completion_tokens) == (prompt, 4)
    assert usage.total_tokens == prompt + 4


def test_chat_about_media_agrees_with_ask(client, tiny_model, photo, clip):
    body = question(clip, photo, "What?", model=NAME, max_tokens=4, logprobs=True)
    (choice,) = client.chat.completions.create(**body).choices
    flags = ["--model", tiny_model, *SMALL, "--max-tokens", 4, "--top-logprobs", 0]
    (asked,) = run_json("ask", clip, photo, "What?", *flags)["choices"]
    assert choice.message.content == asked["message"]["content"]
    expected = [entry["logprob"] for entry in asked["logprobs"]["content"]]
    assert [entry.logprob for entry in choice.logprobs.content] == pytest.approx(expected, abs=2e-3)


@pytest.mark.quick
def test_chat_stream_adds_up_to_the_whole(client, photo):
    body = question(photo, "What?", model=NAME, max_tokens=6, logprobs=True, top_logprobs=2)
    whole = client.chat.completions.create(**body).choices[0]
    chunks = list(client.chat.completions.create(**body, stream=True))
    choices = [chunk.choices[0] for chunk in chunks]

    assert len({(chunk.id, chunk.created) for chunk in chunks}) == 1
    assert choices[0].delta.role == "assistant"
    assert "".join(choice.delta.content for choice in choices) == whole.message.content
    assert [choice.finish_reason for choice in choices] == [None] * (len(chunks) - 1) + ["length"]
    streamed = [entry.logprob for c in choices if c.logprobs for entry in c.logprobs.content]
    assert streamed == pytest.approx([entry.logprob for entry in whole.logprobs.content], abs=2e-3)
    assert not any(chunk.usage for chunk in chunks)
    assert [chunk for chunk in chunks if "stillframe" in chunk.model_extra] == chunks[-1:]
    assert chunks[-1].stillframe["media"][0]["kind"] == "image"


def test_several_answers_stream_side_by_side(client):
    body = CHAT | {"n": 3, "temperature": 1, "seed": 5}
    whole = client.chat.completions.create(**body)
    with client.chat.completions.stream(**body, stream_options={"include_usage": True}) as stream:
        streamed = stream.until_done().current_completion_snapshot

    answers = [(choice.index, choice.message.content) for choice in whole.choices]
    assert [index for index, _ in answers] == [0, 1, 2]
    assert len({text for _, text in answers}) == 3
    assert [(choice.index, choice.message.content) for choice in streamed.choices] == answers
    alone = client.chat.completions.create(**CHAT).usage
    for usage in (whole.usage, streamed.usage):
        assert (usage.prompt_tokens, usage.completion_tokens) == (alone.prompt_tokens, 12)


@pytest.mark.parametrize("continuous", [False, True])
def test_usage_in_a_stream(client, continuous):
    options = {"include_usage": True, "continuous_usage_stats": continuous}
    *chunks, last = client.chat.completions.create(**CHAT, stream=True, stream_options=options)
    assert (last.choices, last.usage.completion_tokens) == ([], 4)
    assert last.stillframe["warnings"] == []
    counts = [chunk.usage and chunk.usage.completion_tokens for chunk in chunks]
    assert counts == ([0, 1, 2, 3, 4] if continuous else [None] * 5)


def test_cached_tokens_are_reported_for_equal_salts(client):
    def cached(salt):
        body = question("word " * 100, model=NAME, max_tokens=1, extra_body={"cache_salt": salt})
        return client.chat.completions.create(**body).usage.prompt_tokens_details.cached_tokens

    assert [cached(salt) > 0 for salt in "aab"] == [False, True, False]


def test_completions_have_the_older_form_of_logprobs(client):
    (choice,) = client.completions.create(**TEXT, logprobs=3).choices
    logprobs = choice.logprobs
    assert "".join(logprobs.tokens) == choice.text
    assert logprobs.text_offset == [len("".join(logprobs.tokens[:i])) for i in range(5)]
    assert [len(top) for top in logprobs.top_logprobs] == [3] * 5
    assert logprobs.token_logprobs == [max(top.values()) for top in logprobs.top_logprobs]


@pytest.mark.parametrize("fields", [{}, {"echo": True}, {"logprobs": 0}], ids=str)
def test_completion_stream_adds_up_to_the_whole(lenient, fields):
    (whole,) = lenient.completions.create(**TEXT, **fields).choices
    choices = [c.choices[0] for c in lenient.completions.create(**TEXT, **fields, stream=True)]
    assert "".join(choice.text for choice in choices) == whole.text
    assert whole.text.startswith(TEXT["prompt"]) == ("echo" in fields)
    assert choices[-1].finish_reason == "length"
    if "logprobs" in fields:
        assert [at for c in choices for at in c.logprobs.text_offset] == whole.logprobs.text_offset


def test_prompts_as_text_ids_and_lists(client, tiny_oracle):
    def texts(prompt, **fields):
        reply = client.completions.create(**TEXT | {"prompt": prompt}, **fields)
        assert [choice.index for choice in reply.choices] == list(range(len(reply.choices)))
        return [choice.text for choice in reply.choices]

    prompts = ["<|im_start|>One day", "Two"]
    ids = tiny_oracle.processor.tokenizer(prompts)["input_ids"]
    first, second = texts(prompts[0]) + texts(prompts[1])
    assert first != second
    assert texts(ids[0]) == [first]
    assert texts(prompts) == texts(ids) == [first, second]
    assert texts(prompts, n=2) == [first, first, second, second]
    assert texts(ids, echo=True) == [prompts[0] + first, prompts[1] + second]


def test_a_completion_has_16_tokens_by_default(client):
    usage = client.completions.create(model=NAME, prompt=[[5, 6], [7]], temperature=0).usage
    assert (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens) == (3, 32, 35)


@pytest.mark.quick
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("key", "fields", "error"),
    [
        ("secret", {"model": "another"}, openai.NotFoundError),
        ("secret", {"top_p": 2}, openai.BadRequestError),
        ("wrong", {}, openai.AuthenticationError),
    ],
)
def test_errors_raise_the_clients_own(client, key, fields, error, stream):
    with pytest.raises(error) as raised:
        client.with_options(api_key=key).chat.completions.create(**CHAT | fields, stream=stream)
    assert raised.value.type == error.__name__
    assert raised.value.request_id
