"""Tool calls and reasoning, on a tiny Qwen that has their tokens."""

import json
import os
from pathlib import Path

import openai
import pytest
from jsonschema import validate
from transformers.utils.chat_template_utils import render_jinja_template

from tests.server.calling import SMALL
from tests.support.server import CHAT, Server, media_part, question
from tests.support.steering import TOOL_TEMPLATE, bias_for, closing_bias, with_tool_tokens

SEARCH = {
    "type": "object",
    "properties": {
        "what": {"type": "string", "maxLength": 6, "description": "Café <b>"},
        "score": {"type": "number", "minimum": 0.25, "maximum": 1.0},
    },
    "required": ["what", "score"],
}
TOOLS = [
    {
        "type": "function",
        "function": {"name": "search", "description": "Find.", "parameters": SEARCH},
    },
    {"type": "function", "function": {"name": "ring"}},
]
THINKING = {"chat_template_kwargs": {"enable_thinking": True}}


def call_of(name, arguments):
    return {"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}


def history(dump):
    calls = [call_of("search", dump({"what": "é", "score": 0.5})), call_of("ring", dump({}))]
    return [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "1", "content": "Found."},
        {"role": "tool", "tool_call_id": "1", "content": "Rung."},
    ]


@pytest.fixture(scope="module")
def model(qwen, tmp_path_factory):
    return with_tool_tokens(qwen, tmp_path_factory.mktemp("tools"))


@pytest.fixture(scope="module")
def server(model):
    with Server(model, *SMALL, "--enable-auto-tool-choice", "--tool-call-parser", "hermes") as it:
        yield it


@pytest.fixture
def asking(model):
    """A body that is sampled, and that opens a call or ends its reasoning now and then."""
    bias = closing_bias(model) | bias_for(model, 4, "<tool_call>", "</think>")
    return question("Look.", tools=TOOLS, temperature=1, seed=1, max_tokens=300, logit_bias=bias)


def prompt_of(server, body):
    return server.call("/detokenize", server.call("/tokenize", body)[1])[1]["prompt"]


def checked_calls(choice):
    calls = choice["message"].get("tool_calls", [])
    for call in calls:
        arguments = json.loads(call["function"]["arguments"])
        validate(arguments, SEARCH if call["function"]["name"] == "search" else {"const": {}})
    assert len({call["id"] for call in calls}) == len(calls)
    return [call["function"]["name"] for call in calls]


def finished(server, body, n=24):
    choices = server.chat(body | {"n": n})["choices"]
    return [choice for choice in choices if choice["finish_reason"] != "length"]


def test_with_auto_a_model_answers_calls_or_does_both(server, asking):
    kinds = set()
    for choice in finished(server, asking):
        calls, text = checked_calls(choice), choice["message"]["content"]
        assert choice["finish_reason"] == ("tool_calls" if calls else "stop")
        assert "<tool_call>" not in (text or "")
        kinds.add((bool(text), min(len(calls), 1)))
    assert {(True, 0), (True, 1)} <= kinds


def test_required_a_name_and_none(server, asking, model):
    asking["logit_bias"] |= bias_for(model, 3, "\n")
    required = asking | {"tool_choice": "required"}
    counts = [len(checked_calls(choice)) for choice in finished(server, required)]
    assert min(counts) == 1 < max(counts)
    for choice in finished(server, required | {"parallel_tool_calls": False}, n=6):
        assert (len(checked_calls(choice)), choice["message"]["content"]) == (1, None)

    named = asking | {"tool_choice": {"type": "function", "function": {"name": "search"}}}
    [choice] = finished(server, named, n=1)
    assert (checked_calls(choice), choice["finish_reason"]) == (["search"], "stop")

    plain = {key: value for key, value in asking.items() if key != "tools"}
    assert server.chat(asking | {"tool_choice": "none"})["choices"] == server.chat(plain)["choices"]


def test_a_schema_holds_for_the_text_beside_tools(server, asking):
    choices = finished(server, asking | {"guided_json": {"enum": ["a", "b"]}})
    answers = {choice["message"]["content"] or len(checked_calls(choice)) > 0 for choice in choices}
    assert {True} < answers <= {True, '"a"', '"b"'}


@pytest.mark.parametrize("tool_choice", ["auto", "required"])
def test_the_openai_client_streams_what_it_gets_whole_and_sends_it_back(
    server, asking, tool_choice
):
    client = openai.OpenAI(base_url=server.url + "/v1", api_key="none")
    del asking["seed"]
    for seed in range(4):
        arguments = asking | {"model": "", "seed": seed, "tool_choice": tool_choice}
        [whole] = client.chat.completions.create(**arguments, extra_body=THINKING).choices
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        for chunk in client.chat.completions.create(**arguments, extra_body=THINKING, stream=True):
            state.handle_chunk(chunk)
        [streamed] = state.current_completion_snapshot.choices

        def essence(choice):
            message = choice.message
            calls = [
                (each.function.name, each.function.arguments) for each in message.tool_calls or []
            ]
            return message.content or "", getattr(message, "reasoning", ""), calls

        assert (essence(streamed), streamed.finish_reason) == (essence(whole), whole.finish_reason)
        if whole.finish_reason != "tool_calls":
            continue
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": "Done."}
            for call in streamed.message.tool_calls
        ]
        messages = [*asking["messages"], streamed.message, *results]
        assert client.chat.completions.create(
            model="", messages=messages, tools=TOOLS, max_tokens=2
        )


def test_reasoning_comes_apart_and_the_grammar_after_it(server, model, asking):
    del asking["tools"]
    choices = finished(server, asking | THINKING | {"guided_choice": ["left", "right"]})
    assert {choice["message"]["content"] for choice in choices} == {"left", "right"}
    reasoning = [choice["message"].get("reasoning") for choice in choices]
    assert any(reasoning)
    assert reasoning == [choice["message"].get("reasoning_content") for choice in choices]
    assert not any("</think>" in text for text in filter(None, reasoning))

    endless = question("Why?", max_tokens=9, ignore_eos=True, **THINKING)
    endless["logit_bias"] = bias_for(model, 100, "a")
    assert server.chat(endless)["choices"][0]["message"]["reasoning"] == "a" * 9
    [hidden] = server.chat(endless | {"include_reasoning": False})["choices"]
    assert hidden["message"] == {"role": "assistant", "content": ""}


def published_templates():
    root = Path(os.environ.get("STILLFRAME_PUBLISHED_FILES", "no such folder"))
    files = [*root.glob("Qwen3-VL-2B*/chat_template.json")]
    files += [*root.glob("next/Qwen3-VL-4B-Thinking/*.jinja"), *root.glob("next/NVIDIA*/*.jinja")]
    return [pytest.param(file, id=file.parent.name) for file in files]


@pytest.mark.parametrize("file", [None, *published_templates()])
def test_a_template_with_tools_gives_the_prompt_that_transformers_does(model, asking, file):
    template = file.read_text() if file else TOOL_TEMPLATE
    if file and file.suffix == ".json":
        template = json.loads(template)["chat_template"]
    [expected], _ = render_jinja_template(
        [history(dict)], tools=TOOLS, chat_template=template, add_generation_prompt=True
    )
    with Server(model, *SMALL, "--chat-template", template) as server:
        assert prompt_of(server, {"messages": history(json.dumps), "tools": TOOLS}) == expected
        body = asking | {"tool_choice": "required", "return_token_ids": True}
        for choice in finished(server, body, n=4):
            assert checked_calls(choice)
            raw = server.call("/detokenize", {"tokens": choice["token_ids"]})[1]["prompt"]
            assert ("<TOOLCALL>[{" if "<TOOLCALL>" in template else "<tool_call>\n{") in raw


def test_a_template_without_tools_has_them_written_into_its_messages(qwen, tmp_path, photo):
    with Server(with_tool_tokens(qwen, tmp_path, template=None), *SMALL) as server:
        messages = [*history(json.dumps), {"role": "user", "content": "And?"}]
        prompt = prompt_of(server, {"messages": messages, "tools": TOOLS})
        messages[2]["content"] = [media_part(photo)]
        assert server.chat({"messages": messages, "max_tokens": 1})["stillframe"]["media"]
    system, asked, called, results, _ = prompt.split("<|im_end|>\n")
    assert system.startswith("<|im_start|>system\n# Tools")
    assert json.dumps(TOOLS[0], separators=(",", ":"), ensure_ascii=False) in system
    assert asked == "<|im_start|>user\nLook."
    assert called.endswith(
        '</tool_call>\n<tool_call>\n{"name": "ring", "arguments": {}}\n</tool_call>'
    )
    assert results == (
        "<|im_start|>user\n<tool_response>\nFound.\n</tool_response>\n"
        "<tool_response>\nRung.\n</tool_response>\nAnd?"
    )


def test_a_call_that_was_cut_short_can_be_sent_back(server, asking):
    asking["messages"] += [
        {"role": "assistant", "tool_calls": [call_of("search", '{"unfinish')]},
        {"role": "tool", "tool_call_id": "1", "content": "That is not JSON."},
    ]
    assert "unfinish" in prompt_of(server, asking)


def test_parameters_that_cannot_be_enforced_pass_only_where_nothing_was_promised(server):
    function = {"name": "tag", "parameters": {"properties": {"all": {"uniqueItems": True}}}}
    body = question("Go.", tools=[{"type": "function", "function": function}], max_tokens=1)
    [warning] = server.chat(body)["stillframe"]["warnings"]
    assert 'tag are not enforced: "uniqueItems"' in warning
    strict = {"tools": [{"type": "function", "function": function | {"strict": True}}]}
    for fields in (strict, {"tool_choice": "required"}):
        status, reply = server.call(CHAT, body | fields)
        assert (status, reply["error"]["param"]) == (400, "tools")
        assert 'in tag, "uniqueItems"' in reply["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"tools": TOOLS * 2}, "tools"),
        ({"tools": [{"function": {"name": 'a"b'}}]}, "tools"),
        ({"tools": [{"function": {"name": f"f{i}"}} for i in range(129)]}, "tools"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"tools": [{"function": {"name": "f", "parameters": 3}}]}, "tools[0].function.parameters"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": TOOLS, "tool_choice": "any"}, "tool_choice"),
        ({"tools": TOOLS, "tool_choice": {"function": {"name": "other"}}}, "tool_choice"),
    ],
)
def test_bad_tools_are_refused_with_their_field(server, fields, param):
    status, reply = server.call(CHAT, question("Go.", max_tokens=1) | fields)
    assert (status, reply["error"]["param"]) == (400, param)
