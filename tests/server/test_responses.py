"""/v1/responses, through the openai client."""

import json
from typing import Literal

import openai
import pydantic
import pytest

from tests.server.calling import SMALL, text_of
from tests.support.server import Server, media_part, question
from tests.support.steering import bias_for, closing_bias, with_tool_tokens

RESPONSES = "/v1/responses"
RING = {"type": "function", "name": "ring", "strict": True}
RING["parameters"] = {"properties": {"bell": {"enum": [1, 2]}}, "required": ["bell"]}


class Verdict(pydantic.BaseModel):
    level: Literal["low", "high"]
    alarm: bool


@pytest.fixture(scope="module")
def model(qwen, tmp_path_factory):
    return with_tool_tokens(qwen, tmp_path_factory.mktemp("tools"))


@pytest.fixture(scope="module")
def server(model):
    with Server(model, *SMALL) as server:
        yield server


@pytest.fixture
def responses(server):
    return openai.OpenAI(base_url=server.url + "/v1", api_key="none").responses


def test_it_answers_as_a_chat_does(server, responses, photo):
    image = {"type": "input_image", "image_url": media_part(photo)["image_url"]["url"]}
    content = [image | {"detail": "auto"}, {"type": "input_text", "text": "What?"}]
    response = responses.create(
        model="",
        instructions="Be brief.",
        input=[{"role": "user", "content": content}],
        max_output_tokens=6,
        temperature=0,
        store=False,
    )
    body = question(photo, "What?", max_tokens=6)
    body["messages"].insert(0, {"role": "system", "content": "Be brief."})
    reply = server.chat(body)
    assert response.output_text == text_of(reply)
    assert response.usage.input_tokens == reply["usage"]["prompt_tokens"]
    assert (response.status, response.incomplete_details.reason) == (
        "incomplete",
        "max_output_tokens",
    )
    assert response.stillframe["warnings"] == []


def test_parse_whole_and_streamed(responses):
    asked = {"model": "", "input": "Judge.", "text_format": Verdict, "temperature": 0}
    verdict = responses.parse(**asked).output_parsed
    assert isinstance(verdict, Verdict)
    with responses.stream(**asked) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        assert stream.get_final_response().output_parsed == verdict
    assert list(json.loads("".join(deltas))) == ["level", "alarm"]


def test_a_streamed_round_trip_with_reasoning_and_a_call(server, model, responses):
    bias = closing_bias(model) | bias_for(model, 3, "</think>")
    extra = {"chat_template_kwargs": {"enable_thinking": True}, "logit_bias": bias, "seed": 2}
    asked = {"model": "", "tools": [RING], "tool_choice": "required", "parallel_tool_calls": False}
    conversation = [{"role": "user", "content": "Ring."}]
    with responses.stream(**asked, input=conversation, extra_body=extra) as stream:
        events = list(stream)
        reasoning, call = stream.get_final_response().output

    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert (events[0].type, events[-1].type) == ("response.created", "response.completed")

    def joined(kind):
        return "".join(event.delta for event in events if event.type == f"response.{kind}.delta")

    assert joined("reasoning_text") == reasoning.content[0].text != ""
    assert joined("function_call_arguments") == call.arguments
    assert (call.name, json.loads(call.arguments)["bell"] in (1, 2)) == ("ring", True)

    conversation += [reasoning, call]
    conversation += [{"type": "function_call_output", "call_id": call.call_id, "output": "Rung."}]
    response = responses.create(model="", input=conversation, max_output_tokens=5, temperature=0)
    function = {"name": "ring", "arguments": call.arguments}
    said = {"reasoning": reasoning.content[0].text, "tool_calls": [{"function": function}]}
    messages = [
        conversation[0],
        {"role": "assistant", **said},
        {"role": "tool", "content": "Rung."},
    ]
    reply = server.chat({"messages": messages, "max_tokens": 5, "temperature": 0})
    assert response.usage.input_tokens == reply["usage"]["prompt_tokens"]
    assert response.output_text == text_of(reply)


def test_each_event_is_named_and_is_what_the_client_declares(server):
    body = {"input": "Judge.", "max_output_tokens": 3, "stream": True}
    with server.send(RESPONSES, body).getresponse() as response:
        events = response.read().decode().removesuffix("\n\n").split("\n\n")
    declared = pydantic.TypeAdapter(openai.types.responses.ResponseStreamEvent)
    for event in events:
        name, data = event.split("\n")
        assert name == "event: " + declared.validate_json(data.removeprefix("data: ")).type
    assert name == "event: response.incomplete"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"previous_response_id": "resp_1"}, "previous_response_id"),
        ({"background": True}, "background"),
        ({"input": [{"type": "item_reference", "id": "1"}]}, "input[0].type"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"text": {"format": {"type": "json_schema", "schema": {"not": {}}}}}, "text.format"),
        ({"input": "word " * 2**18}, "input"),
        (
            {"input": [{"role": "user", "content": [{"image_url": "data:;base64,AAAA"}]}]},
            "input[0].content[0]",
        ),
    ],
)
def test_a_refusal_names_the_field(server, fields, param):
    status, reply = server.call(RESPONSES, {"input": "Hello", "instructions": "Be brief."} | fields)
    assert (status, reply["error"]["param"]) == (400, param)
