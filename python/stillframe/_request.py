"""Translates vLLM's prompts and conversations into the engine's typed request."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, cast

from stillframe._frame_times import DEFAULT_FPS, frame_options, source_rate, times_and_duration
from stillframe._native import core
from stillframe.inputs import Conversation, PromptOptions
from stillframe.sampling_params import SamplingParams

KINDS = ("image", "video")
URL = re.compile(r"data:|file:|[a-z][a-z0-9]+://")


@dataclass
class Translation:
    request: core.Request
    options: dict[str, Any]  # For media and the chat template, by keyword.
    warnings: list[str]
    text: str | None = None  # The prompt, if it was given as a text.


def of_prompt(prompt: Any, shared: Mapping[str, Any], defaults: Mapping[str, Any]) -> Translation:
    """The prompt's own options override those that are `shared` by its call."""
    if isinstance(prompt, str) or is_token_list(prompt):
        prompt = {"prompt" if isinstance(prompt, str) else "prompt_token_ids": prompt}
    if not isinstance(prompt, Mapping):
        raise TypeError(f"a prompt is a text, token ids or a dict, not {type(prompt).__name__}")
    fields: dict[str, Any] = {**shared, **prompt}
    text, token_ids = fields.pop("prompt", None), fields.pop("prompt_token_ids", None)
    if unknown := fields.keys() - PromptOptions.__annotations__.keys():
        raise core.Error(f"a prompt has no key {', '.join(map(repr, sorted(unknown)))}")
    fields.pop("multi_modal_uuids", None)
    data = fields.pop("multi_modal_data", None)

    content = _prompt_content(text, token_ids)
    reader = _MediaReader(fields, defaults)
    request = core.Request.of_prompt(core.RawPrompt(content, reader.read_data(data)))
    return Translation(
        request, reader.options, reader.warnings, content if isinstance(content, str) else None
    )


def of_conversation(
    messages: Conversation, fields: Mapping[str, Any], defaults: Mapping[str, Any]
) -> Translation:
    if not all(isinstance(message, Mapping) for message in messages):
        raise TypeError('a conversation is a list of dicts, each with "role" and "content"')
    reader = _MediaReader(fields, defaults)
    typed = [reader.read_message(each, f"messages[{i}]") for i, each in enumerate(messages)]
    if tools := fields.get("tools"):
        reader.options["tools"] = [_tool_options(tool) for tool in tools]
    return Translation(core.Request.of_messages(typed), reader.options, reader.warnings)


def sampling_options(params: SamplingParams) -> dict[str, Any]:
    options = dict(vars(params))
    del options["output_kind"]
    older = options.pop("guided_decoding")
    if older and params.structured_outputs:
        raise core.Error("guided_decoding is the older name of structured_outputs; set only one")
    if form := params.structured_outputs or older:
        fields = dict(form if isinstance(form, Mapping) else vars(form))
        options["structured_outputs"] = fields | {"json": schema_text(fields.get("json"))}
    if params.logit_bias:
        options["logit_bias"] = {int(token): bias for token, bias in params.logit_bias.items()}
    if params.logprobs == 0:
        options["logprobs"] = 1  # The likeliest token tells whether the chosen one has rank 1.
    return options


def schema_text(schema: Any) -> str | None:
    """A schema reaches the engine as a text, which keeps its properties in their order."""
    if hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    return schema if isinstance(schema, str | None) else json.dumps(schema, ensure_ascii=False)


def _tool_options(tool: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(tool, Mapping):
        raise TypeError("a tool is a dict, as in OpenAI's API")
    if "function" in tool:
        return {**tool, "function": _tool_options(tool["function"])}
    return {**tool, "parameters": schema_text(tool.get("parameters"))}


def is_token_list(prompt: Any) -> bool:
    return isinstance(prompt, list | tuple) and bool(prompt) and isinstance(prompt[0], Integral)


def _prompt_content(text: object, token_ids: Any) -> str | Sequence[int]:
    if token_ids is not None:
        tokens = [int(token) for token in token_ids]
        if not all(0 <= token < 2**31 for token in tokens):
            raise core.Error("prompt_token_ids has a number that is no token")
        return tokens
    if not isinstance(text, str):
        raise core.Error("a prompt needs a text in 'prompt', or 'prompt_token_ids'")
    return text.encode(errors="replace").decode()  # UTF-8 cannot hold a lone surrogate.


class _MediaReader:
    """Reads the images and videos of one request, in every form that Python may hold them.

    `fields` are the request's options, and `defaults` are the `frame_options` of its LLM. Frames
    are timed here, so `options` is what is left of `fields` for the engine.
    """

    def __init__(self, fields: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        self.warnings: list[str] = []
        self._counts = dict.fromkeys(KINDS, 0)
        timing = {**defaults, **frame_options(fields)}
        self._rate, self._resamples = timing.get("fps"), timing.get("do_sample_frames")
        processor = dict(fields.get("mm_processor_kwargs") or {})
        processor.pop("do_sample_frames", None)
        if isinstance(self._rate, list | tuple):  # Each video gets its own rate in `_read_item`.
            processor.pop("fps", None)
        self.options = {**fields, "mm_processor_kwargs": processor}

    def read_data(self, data: Mapping[str, Any] | None) -> list[core.Media]:
        if not isinstance(data, Mapping | None):
            raise TypeError('multi_modal_data is a dict, as in {"image": image}')
        media = []
        for kind, value in (data or {}).items():
            items = _as_list(kind, value)
            if items and kind not in KINDS:
                raise core.Error(f"multi_modal_data has '{kind}'; it takes 'image' and 'video'")
            media += [self._read_item(kind, item, {}) for item in items]
        return media

    def read_message(self, message: Mapping[str, Any], place: str) -> core.Message:
        parts = message.get("content")
        if not isinstance(parts, list | tuple) or not parts:
            return core.read_message(message, place)
        typed = core.read_message({**message, "content": ""}, place)
        typed.content = [
            self._read_part(part, f"{place}.content[{i}]") for i, part in enumerate(parts)
        ]
        return typed

    def _read_part(self, part: Any, place: str) -> str | core.Media:
        if not isinstance(part, Mapping):
            part = {"type": "text", "text": part}
        # Arrow gives every part all the keys of its column, with None for those that it lacks.
        part = {key: value for key, value in part.items() if value is not None}
        for key, kind in (("image_pil", "image"), ("image", "image"), ("video", "video")):
            # A part of another type may be a stranger's, and must not name a local file.
            if key in part and part.get("type", key) in (key, kind, "image_pil"):
                fields = {name: part[name] for name in part.keys() - {"type", key}}
                return self._read_item(kind, part[key], fields, place)
        self._counts["video"] += "video_url" in part
        return core.read_part(part, place)

    def _read_item(
        self, kind: str, item: Any, fields: Mapping[str, Any], place: str | None = None
    ) -> core.Media:
        """The engine uses each of the item's other `fields`, or refuses it by name."""
        index = self._counts[kind]
        self._counts[kind] += 1
        name = f"{kind} {index}"
        rate = fields.get("fps")
        if kind == "video" and rate is None:
            rate = self._rate_of(index)
            if rate and isinstance(self._rate, list | tuple):
                fields = {**fields, "fps": rate}
        if item is None:
            raise core.Error(f"{name}: is None; media is cached by its content, so give it again")
        if isinstance(item, str) and URL.match(item):
            part = {"type": f"{kind}_url", f"{kind}_url": {"url": item}, **fields}
            return cast(core.Media, core.read_part(part, place or name))
        if isinstance(item, bytearray | memoryview):
            item = bytes(item)
        elif not isinstance(item, str | os.PathLike | bytes):
            item = _image(name, item) if kind == "image" else self._video(name, item, rate)
        return core.Media(item, kind == "image", name, fields, place or name)

    def _rate_of(self, video: int) -> float | None:
        if not isinstance(self._rate, list | tuple):
            return None if self._rate == -1 else self._rate
        if video >= len(self._rate):
            raise core.Error(f"video {video}: mm_processor_kwargs has only {len(self._rate)} fps")
        return float(self._rate[video])

    def _video(self, name: str, item: Any, rate: float | None) -> core.Frames:
        from stillframe import _pixels

        frames, metadata = item if _has_metadata(item) else (item, None)
        pixels = _pixels.of_frames(frames, name)
        given = {key: value for key, value in (metadata or {}).items() if value is not None}
        fps = source_rate(len(pixels), given)
        if fps is None and (fps := rate) is None:
            self.warnings.append(f"{name}: no fps was given, so {DEFAULT_FPS} is assumed")
            fps = DEFAULT_FPS
        times, duration = times_and_duration(name, len(pixels), given, fps)
        resamples = given.get("do_sample_frames") if self._resamples is None else self._resamples
        if resamples and times[0] > 0:
            self.warnings.append(f"{name}: lacks its first frame, so it is not sampled again")
            resamples = False
        return core.Frames(pixels, times, duration, not resamples)


def _image(name: str, item: Any) -> core.Frames:
    from stillframe import _pixels  # NumPy and Pillow take longer to import than all the rest.

    return core.Frames(_pixels.of_picture(item, name)[None], [], 0, True)


def _has_metadata(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], Mapping | None)


def _as_list(kind: str, value: Any) -> list[Any]:
    """A list of pictures is several images, but one video."""
    if value is None:
        return []
    if not isinstance(value, list | tuple):
        is_batch = getattr(value, "ndim", 0) == (4 if kind == "image" else 5)
        return list(value) if is_batch else [value]
    if kind == "video" and (_has_metadata(value) or (value and _is_picture(value[0]))):
        return [value]
    return list(value)


def _is_picture(item: Any) -> bool:
    return hasattr(item, "getbands") or getattr(item, "ndim", 4) < 4
