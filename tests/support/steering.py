"""A model with random weights never ends a string or an answer. Biases make it, now and then."""

import functools
import json
import re
import shutil
from pathlib import Path

from tokenizers import Tokenizer

MARKERS = ["<tool_call>", "</tool_call>", "<think>", "</think>"]

# As Qwen3's does, it has the tools in a system message, and opens a <think> block if asked to.
TOOL_TEMPLATE = r"""
{%- if tools -%}
  {{- '<|im_start|>system\n' -}}
  {%- for tool in tools -%}{{- tool | tojson -}}{{- '\n' -}}{%- endfor -%}
  {{- '<|im_end|>\n' -}}
{%- endif -%}
{%- for turn in messages -%}
  {{- '<|im_start|>' + turn.role + '\n' -}}
  {%- if turn.reasoning_content -%}
    {{- '<think>' + turn.reasoning_content + '</think>' -}}
  {%- endif -%}
  {%- if turn.content is string -%}{{- turn.content -}}{%- else -%}
    {%- for part in turn.content -%}
      {%- if part.type == 'text' -%}{{- part.text -}}
      {%- else -%}<|vision_start|><|{{ part.type }}_pad|><|vision_end|>{%- endif -%}
    {%- endfor -%}
  {%- endif -%}
  {%- for call in turn.tool_calls -%}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' -}}
    {{- call.function.arguments | tojson -}}{{- '}\n</tool_call>' -}}
  {%- endfor -%}
  {{- '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}
  {{- '<|im_start|>assistant\n' -}}
  {%- if enable_thinking -%}{{- '<think>\n' -}}{%- endif -%}
{%- endif -%}
"""


def with_tool_tokens(qwen: Path, folder: Path, template: str | None = TOOL_TEMPLATE) -> Path:
    """A copy of a tiny Qwen that has tokens for tools and reasoning, as the published ones do."""
    shutil.copytree(qwen, folder, dirs_exist_ok=True)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.add_tokens(MARKERS)
    tokenizer.save(str(folder / "tokenizer.json"))
    if template:
        (folder / "chat_template.jinja").write_text(template)
    return folder


@functools.cache
def _texts(model: Path) -> list[str]:
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    ids = [[token] for token in range(tokenizer.get_vocab_size())]
    texts: list[str] = tokenizer.decode_batch(ids, skip_special_tokens=False)
    return texts


def bias_for(model: Path, strength: float, *texts: str) -> dict[str, float]:
    return {str(token): strength for token, text in enumerate(_texts(model)) if text in texts}


def closing_bias(model: Path) -> dict[str, float]:
    """Favours what ends a string, a list, an object and an answer, more in a large vocabulary."""
    strength = 3 if len(_texts(model)) < 1000 else 8
    eos = json.loads((model / "tokenizer_config.json").read_text())["eos_token"]
    endings = [text for text in _texts(model) if re.fullmatch(r'"|[]},]', text)]
    return bias_for(model, strength, *endings, eos)
