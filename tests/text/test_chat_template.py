"""The template engine against Jinja, as transformers configures it."""

import json
import random

import pytest
from jinja2 import TemplateError
from transformers.utils.chat_template_utils import render_jinja_template

VARIABLES = {"bos_token": "<s>", "eos_token": "</s>"}

MESSAGES = [
    {"role": "system", "content": "  Be brief.\n"},
    {
        "role": "user",
        "content": [
            {"type": "image"},
            {"type": "text", "text": 'It\'s "café" <b>\\\t\x01\xa0🎬 {{ 1 }}'},
            {"type": "video"},
        ],
    },
    {"role": "assistant", "content": "<think>\nhm\n</think>\n\nA cup."},
    {"role": "user", "content": [{"type": "text", "text": ""}, {"type": "image"}]},
]

EXPRESSIONS = r"""
1 + 2 * 3 - -4, (1 + 2) * 3, true + 1, 1 ~ 2 * 3
7 // 2, -7 // 2, 7 // -2, 7 % 3, -7 % 3, 7 % -3
1 < 2, 2 <= 1, 'a' > 'B', 'é' >= 'z', 1 == true, '1' != 1, [1] == [1], none == none
{'a': 1, 'b': 2} == {'b': 2, 'a': 1}, {'a': {'b': 1}}.a['b'], [1] + [2]
0 or 'b', 'a' or absent.x, '' and absent.x, 1 and 2, not 1 == 2, not []
'a' if 0 else 'b' if 0 else 'c', ('a' if 0) is defined
'af' in 'café', 1 in [1], 'a' not in {'a': 1}, 'a' in absent, 2 in (1, 2)
'a' "b", '\n\t\\\'\"\x41\u00e9\U0001F3AC', '}} %}'
'añb'[1], 'añb'[-1], 'añb'[::-1], 'añb'[1:], 'añb'[:-9], 'añb'[3] is defined
[0, 1, 2, 3][1:3], [0, 1, 2, 3][::2], [0, 1, 2, 3][-2::-1], [0, 1, 2, 3][9:0:-9], [0][-2] is defined
messages, messages[0].absent is defined, none.absent is defined, tools, documents
messages | tojson
messages | tojson(indent=2), [[], {}, none, true] | tojson(indent=0)
' a\u3000\x1c' | trim, 'xax' | trim('x'), ' a '.lstrip(), 'éaé'.rstrip('é'), 1 + 2 | string | length
'éA bC' | capitalize, 'Éa' | lower, 'éA' | upper, 'aB'.capitalize(), 'aB'.lower(), 'aB'.upper()
' a  b c '.split(), ' a  b c '.split(none, 1), 'a,,b'.split(','), 'a,b,c'.split(',', maxsplit=1)
'aaa'.replace('a', 'bb', 2), 'aba' | replace('a', ''), ''.split(','), ''.split()
', '.join(['a', 'b']), '-'.join('añ'), ''.join([]), 'ab' * 2, 'a' * 0, 'a' * -1
'ab'.startswith('a'), 'ab'.startswith(('x', 'b')), 'ab'.endswith('b')
{'a': 1}.get('a'), {}.get('a'), {}.get('a', 2), {'a': 1}.keys() | list, {'a': 1}.values() | list
'añ' | length, [1] | count, {'a': 1} | length, absent | length, 'añ' | list, absent ~ none
[1, 2] | first, [1, 2] | last, [1, 2] | reverse | list, 'añ' | reverse, [1, 'a'] | join(', ')
absent | default('d'), '' | default('d'), '' | default('d', true), none | default('d')
messages | map(attribute='role') | map('upper') | list, [0, 1] | select | list
messages | selectattr('role', 'equalto', 'user') | list | length, [1, 2] | reject('odd') | list
messages | rejectattr('content', 'string') | map(attribute='role') | join
range(3) | list, range(1, 7, 2) | list, range(3, 0, -1) | list, range(0) | list
(), (1,), (1, 'a'), (1, 2) == [1, 2], (1, 2)[:1] + (3,), (1, 2) | tojson, {'a': 1} | items | list
{'b': 1, 'A': 3, 'a': 2, 'C': 1} | dictsort, {'b': 1, 'C': 2} | dictsort(true), {} | dictsort
{'b': 1, 'a': 2, 'c': 1} | dictsort(by='value', reverse=true)
'<' | safe, 1 | safe, '<' | safe + '<&\'">', '<' + ' a>' | safe | trim | upper, '<' | safe ~ '<'
('a<b' | safe)[1:] + '>', ('<' | safe).split(), '<' | safe | replace('<', '>') + '>'
not [0] | select, not [] | reverse, not [] | map('upper'), [1] | select is sequence
'Straße ﬁn İ' | upper, 'İ ΟΔΟΣ, ΟΔΟΣ.Σ Σ' | lower, 'ßA' | capitalize, 'ǆΣ' | capitalize
1 is eq 1, 1 is ne(1), 1 is in [1], 2 is even, -1 is odd, 1 is not none
""".strip().splitlines()

STATEMENTS = [
    "{% for m in messages %}{{ [loop.index, loop.index0, loop.revindex, loop.revindex0] }}"
    "{{ [loop.first, loop.last, loop.length] }}{% endfor %}",
    "{% for c in 'abc' %}{{ loop.previtem }}<{{ loop.nextitem }} {% endfor %}",
    "{% for i in range(6) if i is odd %}{{ i }}/{{ loop.length }}{% else %}none{% endfor %}",
    "{% for i in absent %}{{ i }}{% else %}none{% endfor %}",
    "{% for k, v in {'b': 1, 'a': 2}.items() %}{{ k }}{{ v }}{% endfor %}",
    "{% for k, v in {'b': 1} | items %}{{ k }}{{ v }}{% endfor %}",
    "{% for i in range(9) %}{% if i == 1 %}{% continue %}{% elif i > 2 %}{% break %}{% endif %}"
    "{% for j in 'ab' %}{{ loop.index }}{% endfor %}{{ loop.index }}{% endfor %}",
    "{% set x = 1 %}{% for i in 'ab' %}{{ x }}{% set x = 2 %}{{ x }}{% endfor %}{{ x }}",
    "{% if true %}{% set x = 1 %}{% endif %}{{ x }}",
    "{% set n = namespace(sum=0) %}{% for i in range(4) %}{% set n.sum = n.sum + i %}{% endfor %}"
    "{{ n.sum }}",
    "{% set x %} a{{ bos_token }} {% endset %}{{ x | trim }}{{ eos_token }}",
    "{% generation %}{% set x = 1 %}{{ x }}{% endgeneration %}{{ x }}",
    "{% macro m(a, b=a ~ '!', c=none) %} {{ [a is defined, b, c] }} {% endmacro %}"
    "{{ m(1) | trim + m() + m(1, c=3) + m(b=2, a=1) }}{{ m is defined }}",
    "{% macro m() %}{{ x }}{{ i }}{% set x = 3 %}{{ x }}{% endmacro %}{% set x = 1 %}"
    "{% for i in 'a' %}{% set x = 2 %}{{ m() }}{% endfor %}{{ x }}",
    "{% for i in 'ab' %}{% macro m() %}{{ i }}{% endmacro %}{{ m() }}{% endfor %}{{ m }}",
    "{% set n = namespace(calls=0) %}{% macro m() %}{% set n.calls = n.calls + 1 %}{% endmacro %}"
    "{{ m() }}{{ m() }}{{ n.calls }}",
    "{% macro down(n) %}{{ n }}{% if n %}{{ down(n - 1) }}{% endif %}{% endmacro %}{{ down(50) }}",
    "{% macro twice(f) %}{{ f() * 2 }}{% endmacro %}{% macro a() %}a{% endmacro %}{{ twice(a) }}",
]

TYPE_TESTS = [
    "{% for x in [absent, none, true, false, 1, 'a', [], {}] %}{{ x is " + name + " }}{% endfor %}"
    for name in [
        *["boolean", "defined", "false", "integer", "iterable", "mapping", "none", "number"],
        *["sequence", "string", "true", "undefined"],
    ]
]

MISTAKES = [
    "{{ absent.name }}",
    "{{ absent + 'a' }}",
    "{{ 'a' + 1 }}",
    "{{ 'a' + messages }}",
    "{{ 1 < 'a' }}",
    "{{ 1 // 0 }}",
    "{{ 1 in 'a' }}",
    "{{ none | length }}",
    "{{ messages[::0] }}",
    "{{ 'a'.split('') }}",
    "{{ absent | tojson }}",
    "{{ raise_exception('no') }}",
    "{% for i in none %}{% endfor %}",
    "{% for a, b in [[1]] %}{% endfor %}",
    "{% set x = 1 %}{% set x.y = 2 %}",
    "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}",
    "{% macro m(a) %}{% endmacro %}{{ m(1, a=2) }}",
    "{{ (1,) + [2] }}",
    "{{ {'a': 1, 'b': 'c'} | dictsort(by='value') }}",
    "{% if true %}",
    "{{ 1 + }}",
    "{# open",
]


def jinja_text(template, messages=MESSAGES, add_generation_prompt=True):
    texts, _ = render_jinja_template(
        [messages], chat_template=template, add_generation_prompt=add_generation_prompt, **VARIABLES
    )
    return texts[0]


@pytest.fixture
def render(ask_text_driver):
    def ask(template, messages=MESSAGES, add_generation_prompt=True):
        return ask_text_driver(
            template=template,
            messages=messages,
            variables=VARIABLES,
            add_generation_prompt=add_generation_prompt,
        )

    return ask


@pytest.mark.quick
@pytest.mark.parametrize(
    "template", [f"{{{{ [{line}] }}}}" for line in EXPRESSIONS] + STATEMENTS + TYPE_TESTS
)
def test_output_matches(render, template):
    assert render(template) == {"text": jinja_text(template)}


@pytest.mark.parametrize("template", MISTAKES)
def test_what_jinja_refuses_is_refused(render, template):
    with pytest.raises((TemplateError, TypeError, ValueError, ZeroDivisionError)):
        jinja_text(template)
    assert render(template)["error"].startswith("test: template line 1: ")


def test_every_letter_changes_case_as_in_python(render):
    letters = [c for c in map(chr, range(0x20000)) if {c.lower(), c.upper(), c.title()} != {c}]
    template = (
        "{% for c in messages[0].role %}{{ c | lower }} {{ c | upper }} {{ c | capitalize }} "
        "{% endfor %}"
    )
    messages = [{"role": "".join(letters), "content": ""}]
    assert render(template, messages)["text"].split() == jinja_text(template, messages).split()


def test_white_space_around_tags_matches(render):
    rng = random.Random(1)

    def gap():
        return "".join(rng.choices([" ", "\t", "\n", "\r\n", "\xa0", "x"], k=rng.randrange(4)))

    def tag():
        left, right = rng.choices(["", "", "-", "+"], k=2)
        printed = f"{{{{{left} 1 {right.strip('+')}}}}}"
        return rng.choice([printed, f"{{%{left} set x = 1 {right}%}}", f"{{#{left} x {right}#}}"])

    for _ in range(300):
        template = gap() + "".join(tag() + gap() for _ in range(6))
        assert render(template) == {"text": jinja_text(template)}, ascii(template)


@pytest.mark.parametrize("add_generation_prompt", [False, True])
@pytest.mark.parametrize("message_count", range(1, len(MESSAGES) + 1))
def test_default_model_prompt_matches(render, real_metadata, message_count, add_generation_prompt):
    template = json.loads((real_metadata / "chat_template.json").read_text())["chat_template"]
    request = (template, MESSAGES[:message_count], add_generation_prompt)
    assert render(*request) == {"text": jinja_text(*request)}
