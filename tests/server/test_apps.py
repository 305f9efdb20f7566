"""The libraries and the apps that people put in front of a server."""

import json
import os
from typing import Literal

import openai
import pydantic
import pytest
from jsonschema import validate
from PIL import Image

from tests.server.calling import text_of
from tests.support.drawing import texture
from tests.support.server import media_part
from tests.support.steering import closing_bias

FLAGS = ("--served-model-name", "stillframe", "--video-reuse")


class Label(pydantic.BaseModel):
    """Labels a picture."""

    subject: Literal["person", "animal"]
    count: int = pydantic.Field(ge=0, le=9)
    note: str | None = pydantic.Field(max_length=5)


LABEL_TOOL = openai.pydantic_function_tool(Label)


@pytest.fixture
def messages(photo):
    return [{"role": "user", "content": [media_part(photo), {"type": "text", "text": "Label."}]}]


@pytest.fixture
def client(server):
    return openai.OpenAI(base_url=server.url + "/v1", api_key="none")


def test_openai_parses_an_answer_and_a_call(client, messages):
    parse = client.chat.completions.parse
    [choice] = parse(model="stillframe", messages=messages, response_format=Label).choices
    assert isinstance(choice.message.parsed, Label)
    messages += [choice.message.model_dump(warnings=False), {"role": "user", "content": "Save it."}]
    [choice] = parse(
        model="stillframe", messages=messages, tools=[LABEL_TOOL], tool_choice="required"
    ).choices
    [call] = choice.message.tool_calls  # This model was not trained on tools.
    assert isinstance(call.function.parsed_arguments, Label)


def test_litellm(server, messages):
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or importing it would fetch its prices.
    import litellm

    where = {"model": "hosted_vllm/stillframe", "api_base": server.url + "/v1"}
    reply = litellm.completion(**where, messages=messages, response_format=Label)
    Label.model_validate_json(reply.choices[0].message.content)

    tools = {"tools": [dict(LABEL_TOOL)], "tool_choice": "required"}
    chunks = list(litellm.completion(**where, messages=messages, **tools, stream=True))
    message = litellm.stream_chunk_builder(chunks).choices[0].message
    [call] = message.tool_calls
    Label.model_validate_json(call.function.arguments)
    messages += [message, {"role": "tool", "tool_call_id": call.id, "content": "Saved."}]
    assert litellm.completion(**where, messages=messages, max_tokens=2).choices[0].message.content


@pytest.mark.parametrize("use_responses_api", [False, True])
def test_langchain(server, messages, use_responses_api):
    from langchain_core.messages import ToolMessage
    from langchain_openai import ChatOpenAI

    where = {"model": "stillframe", "base_url": server.url + "/v1", "api_key": "none"}
    chat = ChatOpenAI(**where, use_responses_api=use_responses_api, max_tokens=80)
    for method in ("json_schema", "function_calling"):
        assert isinstance(chat.with_structured_output(Label, method=method).invoke(messages), Label)

    first, *rest = chat.bind_tools([Label], tool_choice="any").stream(messages)
    called = sum(rest, first)
    [call] = called.tool_calls
    Label(**call["args"])
    assert chat.invoke([*messages, called, ToolMessage("Saved.", tool_call_id=call["id"])]).text


def test_frigate_describes_frames_under_a_strict_schema(server, client, tiny_model, tmp_path):
    assert client.models.list().data[0].max_model_len > 0
    frames = []
    for step in range(4):
        pixels = texture((320, 180)).copy()
        pixels[60:100, 30 * step : 30 * step + 30] = 255
        Image.fromarray(pixels).save(tmp_path / "frame.jpg", quality=95)
        frames.append(media_part(tmp_path / "frame.jpg"))
        frames[-1]["image_url"]["detail"] = "low"
    properties = {
        "title": {"type": "string", "description": "A short title."},
        "confidence": {"type": "number", "minimum": 0.0, "maximum": 1.0},
        "potential_threat_level": {"type": "integer", "minimum": 0, "maximum": 2},
        "other_concerns": {
            "anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]
        },
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    schema["additionalProperties"] = False
    reply = client.chat.completions.create(
        model="stillframe",
        messages=[{"role": "user", "content": [*frames, {"type": "text", "text": "Review."}]}],
        response_format={
            "type": "json_schema",
            "json_schema": {"name": "review_metadata", "strict": True, "schema": schema},
        },
        logit_bias=closing_bias(tiny_model),
        seed=1,
    )
    validate(json.loads(reply.choices[0].message.content), schema)
    first, *later = reply.stillframe["media"]
    assert first["patches_encoded"] == first["patches"]
    assert all(0 < frame["patches_encoded"] < frame["patches"] for frame in later)


def test_open_webui_chats_with_its_tools_offered_or_turned_off(server, messages):
    body = {"model": "stillframe", "messages": messages, "max_tokens": 4, "temperature": 0}
    body |= {"stream_options": {"include_usage": True}, "tools": [LABEL_TOOL]}

    def streamed(**fields):
        *chunks, last = server.stream(body | fields)
        assert last["usage"]["completion_tokens"] == 4
        return "".join(chunk["choices"][0]["delta"]["content"] for chunk in chunks)

    assert streamed(tool_choice="none") == text_of(server.chat(body | {"tools": []}))
    # This model was not trained on tools, and would only be distracted by them.
    assert streamed() == streamed(tool_choice="none")
    assert "not trained on tools" in str(server.chat(body)["stillframe"]["warnings"])
