"""A prompt or a conversation as the body of a chat request, with its media beside it."""

import os
import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from stillframe._frame_times import USUAL_FPS, frame_options, source_rate, times_and_duration
from stillframe._native import core
from stillframe.inputs import Conversation, PromptOptions

KINDS = ("image", "video")
URL = re.compile(r"data:|file:|[a-z][a-z0-9]+://")


class Request:
    """`defaults` are the engine's own `frame_options`."""

    def __init__(
        self,
        fields: Mapping[str, Any],
        defaults: Mapping[str, Any],
        cancellation: core.Cancellation,
    ) -> None:
        self.media: dict[str, core.Media] = {}
        self.prompt: str | Sequence[int] | None = None
        self.warnings: list[str] = []
        self._cancellation = cancellation
        self._counts = dict.fromkeys(KINDS, 0)

        options = {**defaults, **frame_options(fields)}
        self._rate, self._resamples = options.get("fps"), options.get("do_sample_frames")
        processor = dict(fields.get("mm_processor_kwargs") or {})
        processor.pop("do_sample_frames", None)
        if isinstance(self._rate, list | tuple):  # One for each video.
            processor.pop("fps", None)
        self.body = {**fields, "mm_processor_kwargs": processor}

    def set_prompt(self, text: object, token_ids: Any, data: Mapping[str, Any] | None) -> None:
        if token_ids is not None:
            self.prompt = [int(token) for token in token_ids]
            if not all(0 <= token < 2**31 for token in self.prompt):
                raise core.Error("prompt_token_ids has a number that is no token")
        elif isinstance(text, str):
            self.prompt = text.encode(errors="replace").decode()  # No lone surrogates.
        else:
            raise core.Error("a prompt needs a text in 'prompt', or 'prompt_token_ids'")
        if not isinstance(data, Mapping | None):
            raise TypeError('multi_modal_data is a dict, as in {"image": image}')
        parts = []
        for kind, value in (data or {}).items():
            items = _as_list(kind, value)
            if items and kind not in KINDS:
                raise core.Error(f"multi_modal_data has '{kind}'; it takes 'image' and 'video'")
            parts += [self._part(kind, item) for item in items]
        self.body["messages"] = [{"role": "user", "content": parts}]

    def set_conversation(self, messages: Conversation) -> None:
        if not all(isinstance(message, Mapping) for message in messages):
            raise TypeError('a conversation is a list of dicts, each with "role" and "content"')
        self.body["messages"] = [
            {**message, "content": [self._chat_part(part) for part in content]}
            if isinstance(content := message.get("content"), list | tuple)
            else message
            for message in messages
        ]

    def _chat_part(self, part: Any) -> Any:
        if not isinstance(part, Mapping):
            return {"type": "text", "text": part}
        part = {key: value for key, value in part.items() if value is not None}  # As from Arrow.
        for key, kind in (("image_pil", "image"), ("image", "image"), ("video", "video")):
            # A part of another type may be a stranger's, and must not name a local file.
            if key in part and part.get("type", key) in (key, kind, "image_pil"):
                # The engine uses each of these, or refuses it by name.
                options = {name: part[name] for name in part.keys() - {"type", key}}
                return self._part(kind, part[key], options.get("fps")) | options
        self._counts["video"] += "video_url" in part
        return part

    def _part(self, kind: str, item: Any, rate: float | None = None) -> dict[str, Any]:
        index = self._counts[kind]
        self._counts[kind] += 1
        name, url = f"{kind} {index}", f"python:{kind}/{index}"
        if kind == "video" and rate is None:
            rate = self._rate_of(index)
        if item is None:
            raise core.Error(f"{name}: is None; media is cached by its content, so give it again")
        if isinstance(item, str) and URL.match(item):
            url = item
        elif isinstance(item, str | os.PathLike):
            self.media[url] = core.Media.of_file(item, kind == "image", self._cancellation)
        elif isinstance(item, bytes | bytearray | memoryview):
            data = bytes(item)
            self.media[url] = core.Media.of_bytes(name, data, kind == "image", self._cancellation)
        elif kind == "image":
            from stillframe import _pixels  # NumPy and Pillow take longer to import than all else.

            frames = _pixels.of_picture(item, name)[None]
            self.media[url] = core.Media.of_pixels(name, frames, [], 0, True)
        else:
            self.media[url] = self._video(name, item, rate)
        own_rate = {"fps": rate} if isinstance(self._rate, list | tuple) and rate else {}
        return {"type": f"{kind}_url", f"{kind}_url": {"url": url}, **own_rate}

    def _rate_of(self, video: int) -> float | None:
        if not isinstance(self._rate, list | tuple):
            return None if self._rate == -1 else self._rate
        if video >= len(self._rate):
            raise core.Error(f"video {video}: mm_processor_kwargs has only {len(self._rate)} fps")
        return float(self._rate[video])

    def _video(self, name: str, item: Any, rate: float | None) -> core.Media:
        from stillframe import _pixels

        frames, metadata = item if _has_metadata(item) else (item, None)
        pixels = _pixels.of_frames(frames, name)
        given = {key: value for key, value in (metadata or {}).items() if value is not None}
        fps = source_rate(len(pixels), given)
        if fps is None and (fps := rate) is None:
            self.warnings.append(f"{name}: no fps was given, so {USUAL_FPS} is assumed")
            fps = USUAL_FPS
        times, duration = times_and_duration(name, len(pixels), given, fps)
        resamples = given.get("do_sample_frames") if self._resamples is None else self._resamples
        if resamples and times[0] > 0:
            self.warnings.append(f"{name}: lacks its first frame, so it is not sampled again")
            resamples = False
        return core.Media.of_pixels(name, pixels, times, duration, not resamples)


def is_token_list(prompt: Any) -> bool:
    return isinstance(prompt, list | tuple) and bool(prompt) and isinstance(prompt[0], Integral)


def of_prompt(
    prompt: Any,
    shared: Mapping[str, Any],
    defaults: Mapping[str, Any],
    cancellation: core.Cancellation,
) -> Request:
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
    request = Request(fields, defaults, cancellation)
    request.set_prompt(text, token_ids, data)
    return request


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
