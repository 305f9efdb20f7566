"""A template is given content in the form that it expects, and drops no message in silence."""

import json
import os
from pathlib import Path

import pytest
from jinja2 import TemplateError
from transformers.utils.chat_template_utils import render_jinja_template

from tests.models.qwen.published_files import VARIABLE

FOR_EACH = "{% for m in messages %}[{{ m.role }}]BODY{% endfor %}"
PARTS = "{% for p in m.content %}{{ p.text }}{% endfor %}"


def message(role, *texts):
    return {"role": role, "content": [{"type": "text", "text": text} for text in texts]}


def joined(messages, roles):
    def join(turn):
        return turn | {"content": "\n".join(part["text"] for part in turn["content"])}

    return [join(turn) if turn["role"] in roles else turn for turn in messages]


def jinja_text(template, messages):
    texts, _ = render_jinja_template(
        [messages], chat_template=template, add_generation_prompt=True, bos_token="<s>"
    )
    return texts[0]


@pytest.fixture
def render(ask_text_driver):
    return lambda template, messages: ask_text_driver(
        template=template,
        messages=messages,
        variables={"bos_token": "<s>"},
        add_generation_prompt=True,
    )


TALK = [
    message("system", "Be brief.", "Be kind."),
    message("user", "It's", " me "),
    message("assistant", "Hello", "there"),
    message("user", "Why?"),
]


@pytest.mark.parametrize(
    "body",
    [
        "{{ m.content }}",
        "{{ '>' + m['content'] }}",
        "{{ m.content | trim }}",
        "{{ m.content.strip() }}",
        "{{ m.content | tojson }}",
        "{{ m.content if m.content is string else '' }}",
        "{% macro show(text) %}{{ text }}{% endmacro %}{{ show(m.get('content')) }}",
    ],
)
def test_a_template_for_strings_gets_the_joined_text(render, body):
    template = FOR_EACH.replace("BODY", body)
    expected = jinja_text(template, joined(TALK, {"system", "user", "assistant"}))
    assert render(template, TALK) == {"text": expected}


@pytest.mark.parametrize(
    ("condition", "other", "roles"),
    [
        ("m.content is string", "{{ m.content }}", set()),
        ("m.role == 'system'", "{{ m.content | trim }}", {"system"}),
        ("m.role != 'user'", "{{ m.content + '.' }}", {"system", "assistant"}),
        (
            "m.role == 'system'",
            "{{ m.content if m.content is string else m.content[0].text }}",
            {"system"},
        ),
    ],
)
def test_only_the_roles_that_need_it_are_joined(render, condition, other, roles):
    body = f"{{% if {condition} %}}{other}{{% else %}}{PARTS}{{% endif %}}"
    template = FOR_EACH.replace("BODY", body)
    assert render(template, TALK) == {"text": jinja_text(template, joined(TALK, roles))}


def test_an_empty_message_is_not_printed_as_a_list(render):
    body = "{% if m.role == 'system' %}{{ m.content }}{% else %}" + PARTS + "{% endif %}"
    talk = [message("system", ""), message("user", "Hi")]
    assert render(FOR_EACH.replace("BODY", body), talk) == {"text": "[system][user]Hi"}


def test_a_message_that_the_template_passes_over_is_refused(render):
    body = "{% if loop.first or m.role != 'system' %}" + PARTS + "{% endif %}"
    template = FOR_EACH.replace("BODY", body)
    error = render(template, [*TALK, message("system", "In French.")])["error"]
    assert 'leaves out the text of message 5, whose role is "system"' in error
    assert "text" in render(template, [*TALK, message("system", "")])


def test_a_template_may_still_cut_what_it_means_to(render):
    template = FOR_EACH.replace("BODY", "{{ m.content.split('</think>')[-1] }}")
    talk = [message("assistant", "Hm.</think>"), message("user", "So?")]
    assert render(template, talk) == {"text": "[assistant][user]So?"}


def published_templates():
    root = os.environ.get(VARIABLE)
    return sorted(Path(root).rglob("chat_template.*")) if root else []


@pytest.mark.skipif(VARIABLE not in os.environ, reason=f"{VARIABLE} is not set")
@pytest.mark.parametrize("file", published_templates(), ids=lambda file: file.parent.name)
def test_published_templates(render, file):
    source = file.read_text()
    template = json.loads(source)["chat_template"] if file.suffix == ".json" else source
    media = [{"type": "image"}, {"type": "text", "text": " Why? "}, {"type": "video"}]
    thought = message("assistant", "<think>\nHm.\n</think>\n\nA cup.")
    for talk in [
        [{"role": "user", "content": "Hi"}],
        [{"role": "system", "content": "Be brief."}, {"role": "user", "content": media}],
        [message("user", "A", "B"), thought, {"role": "user", "content": media}, thought],
    ]:
        assert render(template, talk) == {"text": jinja_text(template, talk)}

    prompt = render(template, TALK)["text"]
    assert all(part["text"].strip() in prompt for turn in TALK for part in turn["content"])
    assert "'type'" not in prompt

    late = [*TALK[1:], message("system", "In French.")]
    try:
        is_kept = "In French." in jinja_text(template, late)
    except TemplateError:
        is_kept = False
    assert ("text" in render(template, late)) == is_kept
