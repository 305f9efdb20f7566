import json
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from tests.server.calling import COMPLETIONS, HELLO, SMALL, text_of
from tests.support.server import CHAT, Server, question
from tests.support.steering import bias_for

# Its properties are not in the order of the alphabet.
VERDICT = {
    "type": "object",
    "properties": {"why": {"type": "string", "maxLength": 8}, "alarm": {"type": "boolean"}},
    "required": ["alarm", "why"],
}
TEXT = {"type": "string"}


def with_schema(schema, text="Judge.", **fields):
    response_format = {"type": "json_schema", "json_schema": {"name": "it", "schema": schema}}
    return question(text, response_format=response_format, **{"max_tokens": 60, **fields})


def error_of(server, body, path=CHAT):
    status, reply = server.call(path, body)
    assert status == 400, reply
    return reply["error"]


def prompt_of(server, body):
    return server.call("/detokenize", server.call("/tokenize", body)[1])[1]["prompt"]


@pytest.mark.quick
def test_every_spelling_gives_the_same_answer_with_its_keys_in_order(server):
    answer = text_of(server.chat(with_schema(VERDICT)))
    assert list(json.loads(answer)) == ["why", "alarm"]
    for fields in (
        {"structured_outputs": {"json": VERDICT}},
        {"guided_json": VERDICT, "guided_decoding_backend": "xgrammar"},
        {"response_format": {"type": "json_object", "schema": VERDICT}},
    ):
        assert text_of(server.chat(question("Judge.", **fields))) == answer
    chunks = server.stream(with_schema(VERDICT))
    assert "".join(chunk["choices"][0]["delta"]["content"] for chunk in chunks) == answer


@pytest.mark.parametrize(
    "fields",
    [{"guided_choice": ["up"]}, {"guided_regex": "up"}, {"guided_grammar": 'root ::= "up"'}],
)
def test_the_older_spellings_work_on_a_raw_prompt_too(server, fields):
    for prompt in ("Way:", "Way\n"):
        [choice] = server.call(COMPLETIONS, {"prompt": prompt, **fields})[1]["choices"]
        assert (choice["text"], choice["finish_reason"]) == ("up", "stop")


def test_an_answer_that_is_cut_says_so(server):
    [choice] = server.chat(with_schema(VERDICT, max_tokens=3))["choices"]
    assert choice["finish_reason"] == "length"
    assert choice["message"]["content"].startswith("{")


def test_no_stopping_option_ends_an_answer_outside_its_form(server, tiny_model):
    [quote] = map(int, bias_for(tiny_model, 0, "{"))
    for fields in ({"stop": ["why"]}, {"stop_token_ids": [quote]}, {"ignore_eos": True}):
        reply = server.chat(with_schema(VERDICT, min_tokens=59, **fields))
        assert reply["choices"][0]["finish_reason"] == "stop"
        assert json.loads(text_of(reply)).keys() == {"why", "alarm"}
        assert bool(reply["stillframe"]["warnings"]) == ("stop" in fields)


def test_a_model_that_loves_white_space_cannot_run_away_in_it(server, tiny_model):
    bias = bias_for(tiny_model, 100, " ", "\n", "\t", "  ", "\n\n", "\r")
    schema = {"type": "array", "items": {"type": "null"}, "minItems": 2, "maxItems": 2}
    assert text_of(server.chat(with_schema(schema, logit_bias=bias))) == "[null, null]"


def test_an_escape_is_never_half_of_a_surrogate_pair(server, tiny_model):
    bias = bias_for(tiny_model, 30, "\\", "u", "d", "8", "c") | bias_for(tiny_model, 27, '"')
    body = with_schema(TEXT, logit_bias=bias, n=32, temperature=1, seed=1)
    choices = [each for each in server.chat(body)["choices"] if each["finish_reason"] == "stop"]
    texts = [json.loads(choice["message"]["content"]) for choice in choices]
    assert any(len(letter.encode()) == 4 for text in texts for letter in text)
    assert all(text.encode(errors="replace").decode() == text for text in texts)


def test_any_object_may_have_keys(server, tiny_model):
    bias = bias_for(tiny_model, 100, '"', "{") | bias_for(tiny_model, -100, "}", "{}")
    body = question("Go.", response_format={"type": "json_object"}, logit_bias=bias, max_tokens=3)
    assert text_of(server.chat(body)).startswith('{"')


class Person(BaseModel):
    kind: Literal["person"] = "person"


class Vehicle(BaseModel):
    kind: Literal["car", "van"]
    driver: Annotated["Person | Vehicle", Field(discriminator="kind")] | None = None


class Sighting(BaseModel):
    seen: Annotated[Person | Vehicle, Field(discriminator="kind")]


def test_a_discriminated_union_always_has_its_tag(server):
    body = with_schema(Sighting.model_json_schema(), n=24, temperature=1, seed=1, max_tokens=300)
    texts = [choice["message"]["content"] for choice in server.chat(body)["choices"]]
    assert {type(Sighting.model_validate_json(text).seen) for text in texts} == {Person, Vehicle}


@pytest.mark.parametrize("name", ["é", '"', "a"])
def test_an_additional_property_never_repeats_a_listed_one(server, tiny_model, name):
    schema = {"properties": {name: {"const": 0}}, "required": [name]}
    schema |= {"additionalProperties": {"const": 1}, "maxProperties": 2}
    bias = bias_for(tiny_model, 30, ",", '"', "é", "\\", "a")
    body = with_schema(schema, logit_bias=bias, n=64, temperature=1, seed=1)
    choices = [each for each in server.chat(body)["choices"] if each["finish_reason"] == "stop"]
    assert {json.loads(choice["message"]["content"])[name] for choice in choices} == {0}


def test_a_pattern_with_one_anchor_is_open_at_its_other_end(server, tiny_model):
    bias = bias_for(tiny_model, 100, "z")
    for pattern in ("^a", "a$"):
        assert "zzz" in text_of(server.chat(with_schema({"pattern": pattern}, logit_bias=bias)))


def test_a_format_that_is_left_to_its_pattern_is_named(server):
    reply = server.chat(with_schema({"format": "date", "pattern": "^2026-12-31$"}))
    assert '"format" at #' in str(reply["stillframe"]["warnings"])


def test_a_form_too_long_to_show_is_enforced_all_the_same(server):
    choices = [f"label {i}" for i in range(2000)]
    assert text_of(server.chat(question("Which?", guided_choice=choices))) in choices


def test_blank_fields_ask_for_nothing(server):
    blank = {"guided_json": None, "guided_regex": "", "guided_choice": [], "tools": []}
    assert text_of(server.chat(HELLO | blank)) == text_of(server.chat(HELLO))


def test_a_small_model_is_told_only_the_keys_and_their_descriptions(server):
    schema = {"properties": VERDICT["properties"] | {"who": {"description": "A name."}}}
    tools = [{"type": "function", "function": {"name": "log", "parameters": schema}}]
    told = "Judge.\n\nwho: A name.\nAnswer in JSON with the keys why, alarm and who.<end"
    assert told in prompt_of(server, with_schema(schema))
    assert told in prompt_of(server, question("Judge.", tools=tools, tool_choice="required"))


def test_the_form_is_shown_unless_the_prompt_describes_it(server, qwen):
    compact = json.dumps(VERDICT, separators=(",", ":"))
    with Server(qwen, *SMALL) as reader:
        assert compact in prompt_of(reader, with_schema(VERDICT, "Is there an alarm, and why?"))
        assert compact not in prompt_of(reader, with_schema(VERDICT, "JSON with 'why' and 'alarm'"))
    choices = {"structured_outputs": {"choice": ["yes", "no"]}}
    assert "Answer yes or no." in prompt_of(server, question("Do you know? Yes?", **choices))
    assert "Answer" not in prompt_of(server, question("Yes or no?", **choices))


def test_a_schema_stays_text_in_the_prompt(server):
    body = with_schema({"const": "<end_of_utterance><image>"})
    [end] = server.call("/tokenize", {"prompt": "<end_of_utterance>"})[1]["tokens"]
    assert server.call("/tokenize", body)[1]["tokens"].count(end) == 1
    assert json.loads(text_of(server.chat(body))) == "<end_of_utterance><image>"


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"not": TEXT}, '"not" at #/properties/a'),
        ({"if": TEXT, "then": TEXT}, '"if"'),
        ({"type": "array", "uniqueItems": True}, '"uniqueItems"'),
        ({"type": "array", "contains": TEXT}, '"contains"'),
        ({"dependentRequired": {"a": ["b"]}}, '"dependentRequired"'),
        ({"allOf": [TEXT, {"maxLength": 1}]}, '"allOf"'),
        ({"oneOf": [TEXT, {"type": "string", "maxLength": 1}]}, "oneOf"),
        ({"$ref": "#", "minProperties": 1}, '"minProperties"'),
        ({"$ref": "other.json"}, '"$ref"'),
        ({"$ref": "#/$defs/missing"}, '"$ref"'),
        ({"$ref": "#/definitions/bad"}, '"not" at #/definitions/bad'),
        ({"enum": ["a", "bcd"], "maxLength": 1}, '"maxLength"'),
        ({"type": "integer", "const": "a"}, '"const"'),
        ({"enum": [[2**64 - 1]]}, '"enum"'),
        ({"type": "string", "pattern": "(" * 30000 + "a" + ")*" * 30000}, "100 groups"),
        ({"type": "string", "pattern": "a" + "*" * 100000}, "repeats a quantifier"),
        ({"type": "string", "pattern": "a" + "{1}" * 40000}, "repeats a quantifier"),
        ({"type": "number", "multipleOf": 0.5}, "multipleOf"),
        ({"type": "integer", "multipleOf": 3, "minimum": 1}, "multipleOf"),
        ({"type": "string", "format": "colour"}, '"format"'),
        ({"type": "string", "pattern": "a+", "maxLength": 3}, '"maxLength"'),
        ({"type": "string", "pattern": "^(?!a).$"}, "Lookahead"),
        ({"type": "string", "pattern": r"(a)\1"}, "pattern"),
        ({"type": "object", "minProperties": 2}, '"minProperties"'),
        ({"properties": {"x": TEXT}, "patternProperties": {"x": {"const": ""}}}, "patternProp"),
        ({"required": ["x"], "additionalProperties": False}, '"required"'),
        ({"type": "integer", "minimum": 2, "maximum": 1}, "range"),
        ({"type": "text"}, "text"),
        ({"required": "x"}, "not a valid schema"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_what_would_not_be_enforced_is_refused_by_name(server, schema, named):
    outer = {"properties": {"a": schema}, "definitions": {"bad": {"not": {}}}}
    error = error_of(server, with_schema(outer))
    assert named in error["message"]
    assert "ignor" not in error["message"]
    assert error["param"] == "response_format"


@pytest.mark.parametrize(
    ("fields", "param", "cause"),
    [
        ({"guided_regex": "(a"}, "guided_regex", "the regular expression cannot be enforced"),
        ({"guided_grammar": "root ::= root"}, "guided_grammar", "no text can complete it"),
        ({"guided_grammar": "a ::= b"}, "guided_grammar", "the grammar cannot be enforced"),
        ({"guided_json": "{"}, "guided_json", "not valid JSON"),
        ({"guided_json": {"const": "a" * 2**17}}, "guided_json", "limit of 128"),
        ({"guided_regex": "a" * 2**18}, "guided_regex", "limit of 128"),
        ({"guided_json": TEXT, "guided_regex": "a"}, "guided_regex", "with guided_json"),
        ({"structured_outputs": {"regex": "a", "choice": ["a"]}}, "structured_outputs", "only one"),
        ({"structured_outputs": {"choice": []}}, "structured_outputs.choice", "is empty"),
        ({"structured_outputs": {"schema": TEXT}}, "structured_outputs.schema", "not supported"),
        ({"response_format": {"type": "xml"}}, "response_format.type", "must be text"),
        ({"response_format": {"type": "json_schema"}}, "response_format.schema", "is missing"),
    ],
)
def test_a_bad_form_is_refused_with_its_field(server, fields, param, cause):
    error = error_of(server, HELLO | fields)
    assert (error["param"], cause in error["message"]) == (param, True), error


def chain_of(link, length):
    return {"$ref": "#/d/0", "d": [*(link(f"#/d/{i + 1}") for i in range(length)), {"const": 0}]}


@pytest.mark.parametrize(
    "fields",
    [
        {"guided_regex": "a?" * 50000},
        {"guided_json": chain_of(lambda to: {"$ref": to}, 5000)},
        {"guided_json": chain_of(lambda to: {"items": {"$ref": to}}, 3500)},
    ],
    ids=["long sequence", "bare references", "nested references"],
)
def test_a_grammar_that_would_exhaust_the_machine_is_refused(server, fields):
    assert "cannot be enforced" in error_of(server, HELLO | fields)["message"]


def test_a_grammar_that_takes_too_long_fails_alone(server):
    chain = "".join(f"r{i} ::= r{i + 1} r{i + 1}\n" for i in range(40))
    slow = question("Go.", guided_grammar=f"root ::= r0\n{chain}r40 ::= [a-z]?")
    expected = text_of(server.chat(with_schema(VERDICT)))
    with ThreadPoolExecutor() as pool:
        refusal = pool.submit(error_of, server, slow)
        answered = 0
        while not refusal.done():
            assert text_of(server.chat(with_schema(VERDICT))) == expected
            answered += 1
    assert answered > 2
    assert "more than the limit of 1 s" in refusal.result()["message"]


def test_a_grammar_that_turns_slow_in_mid_answer_ends_its_stream_with_the_cause(server):
    chain = "".join(f"r{i} ::= r{i + 1} r{i + 1}\n" for i in range(40))
    grammar = f'root ::= "1 2 3 4 5 6 " r0\n{chain}r40 ::= [a-z]?'
    first, *_, last = server.stream(question("Go.", guided_grammar=grammar))
    assert first["choices"]
    assert last["error"]["param"] == "guided_grammar"
    assert "more than the limit of 1 s" in last["error"]["message"]
