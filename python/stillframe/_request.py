"""A prompt or a conversation as the body of a chat request, with its media beside it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from stillframe._native import core
from stillframe.prompts import Conversation, Prompt, PromptOptions

KINDS = ("image", "video")
URL_SCHEMES = ("data:", "file:", "http:", "https:")
USUAL_FPS = 2


class Request:
    """`rate` is the engine's own `fps`, if it has one."""

    def __init__(
        self, fields: Mapping[str, Any], rate: float | None, cancellation: core.Cancellation
    ) -> None:
        self.media: dict[str, core.Media] = {}
        self.prompt: str | Sequence[int] | None = None
        self.warnings: list[str] = []
        self._cancellation = cancellation
        self._counts = dict.fromkeys(KINDS, 0)

        processor = dict(fields.get("mm_processor_kwargs") or {})
        self._resamples = processor.pop("do_sample_frames", False)
        self._rate = processor.get("fps", rate)
        if isinstance(self._rate, list | tuple):  # One for each video.
            del processor["fps"]
        self.body = {**fields, "mm_processor_kwargs": processor}

    def set_prompt(self, text: object, token_ids: Any, data: Mapping[str, Any] | None) -> None:
        if token_ids is not None:
            self.prompt = [int(token) for token in token_ids]
        elif isinstance(text, str):
            self.prompt = text
        else:
            raise core.Error("a prompt needs a text in 'prompt', or 'prompt_token_ids'")
        parts = []
        for kind, value in (data or {}).items():
            items = _as_list(kind, value)
            if items and kind not in KINDS:
                raise core.Error(f"multi_modal_data has '{kind}'; it takes 'image' and 'video'")
            parts += [self._part(kind, item) for item in items]
        self.body["messages"] = [{"role": "user", "content": parts}]

    def set_conversation(self, messages: Conversation) -> None:
        self.body["messages"] = [
            {**message, "content": [self._chat_part(part) for part in content]}
            if isinstance(content := message.get("content"), list | tuple)
            else message
            for message in messages
        ]

    def _chat_part(self, part: Any) -> Any:
        if not isinstance(part, Mapping):
            return {"type": "text", "text": part}
        for key, kind in (("image_pil", "image"), ("image", "image"), ("video", "video")):
            if key in part:
                choice = {name: part[name] for name in ("start", "end", "fps") if name in part}
                if others := part.keys() - {"type", "uuid", key, *choice}:
                    self.warnings.append(f"{kind}: {', '.join(sorted(others))} was ignored")
                return self._part(kind, part[key]) | choice
        self._counts["video"] += "video_url" in part
        return part

    def _part(self, kind: str, item: Any) -> dict[str, Any]:
        index = self._counts[kind]
        self._counts[kind] += 1
        name, rate = f"{kind} {index}", self._rate_of(index) if kind == "video" else None
        url = f"python:{kind}/{index}"
        if item is None:
            raise core.Error(f"{name}: is None; media is cached by its content, so give it again")
        if isinstance(item, str) and item.startswith(URL_SCHEMES):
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
            return self._rate
        if video >= len(self._rate):
            raise core.Error(f"video {video}: mm_processor_kwargs has only {len(self._rate)} fps")
        return float(self._rate[video])

    def _video(self, name: str, item: Any, rate: float | None) -> core.Media:
        from stillframe import _pixels

        frames, metadata = item if _has_metadata(item) else (item, None)
        pixels = _pixels.of_frames(frames, name)
        given = {key: value for key, value in (metadata or {}).items() if value is not None}
        if "fps" not in given and rate is None:
            self.warnings.append(f"{name}: no fps was given, so {USUAL_FPS} is assumed")
        fps = float(given.get("fps", rate or USUAL_FPS))
        if not fps > 0:
            raise core.Error(f"{name}: fps must be above 0, not {fps:g}")

        count = len(pixels)
        total = float(given.get("total_num_frames", count))
        spread = (i * (total - 1) // max(count - 1, 1) for i in range(count))
        times = [float(index) / fps for index in given.get("frames_indices", spread)]
        if len(times) != count:
            raise core.Error(f"{name}: has {count} frames, and frames_indices {len(times)}")
        duration = total / fps if "total_num_frames" in given else given.get("duration", 0)
        # Frames can be chosen anew only from a whole video.
        resamples = given.get("do_sample_frames", self._resamples) and times[0] == 0
        return core.Media.of_pixels(
            name, pixels, times, max(duration, times[-1] + 1 / fps), not resamples
        )


def of_prompt(prompt: Prompt, rate: float | None, cancellation: core.Cancellation) -> Request:
    if not isinstance(prompt, str | Mapping):
        raise TypeError(f"a prompt is a text or a dict, not {type(prompt).__name__}")
    fields: dict[str, Any] = {"prompt": prompt} if isinstance(prompt, str) else dict(prompt)
    text, token_ids = fields.pop("prompt", None), fields.pop("prompt_token_ids", None)
    if unknown := fields.keys() - PromptOptions.__annotations__.keys():
        raise core.Error(f"a prompt has no key {', '.join(map(repr, sorted(unknown)))}")
    fields.pop("multi_modal_uuids", None)
    data = fields.pop("multi_modal_data", None)
    request = Request(fields, rate, cancellation)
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
