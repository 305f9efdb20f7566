import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

version: str

class Error(ValueError): ...

class Frames:
    def __new__(
        cls, pixels: NDArray[np.uint8], times: Sequence[float], duration: float, is_sampled: bool, /
    ) -> Self: ...

class Media:
    def __new__(
        cls,
        data: Frames | bytes | str | os.PathLike[str],
        is_image: bool,
        name: str,
        fields: Mapping[str, Any],
        place: str,
        /,
    ) -> Self: ...

class Message:
    content: list[str | Media]

class RawPrompt:
    def __init__(self, content: str | Sequence[int], media: Sequence[Media], /) -> None: ...

class Request:
    @staticmethod
    def of_messages(messages: Sequence[Message], /) -> Request: ...
    @staticmethod
    def of_prompt(prompt: RawPrompt, /) -> Request: ...

def read_message(message: Mapping[str, Any], place: str, /) -> Message: ...
def read_part(part: Mapping[str, Any], place: str, /) -> str | Media: ...

class TokenLogprob:
    id: int
    logprob: float
    text: str

class GeneratedToken:
    chosen: TokenLogprob
    top: list[TokenLogprob]

class ToolCall:
    id: str
    name: str
    arguments: str

class ToolCallDelta(ToolCall):
    index: int

class Delta:
    index: int
    text: str
    reasoning: str
    tool_calls: list[ToolCallDelta]
    token: GeneratedToken
    finish_reason: str | None

class Completion:
    text: str
    reasoning: str
    tool_calls: list[ToolCall]
    tokens: list[GeneratedToken]
    token_ids: list[int]
    finish_reason: str
    stop_reason: int | str | None
    cached_tokens: int
    def report(self) -> dict[str, Any]: ...

class Stream:
    prompt_token_ids: list[int]
    def next(self) -> Delta | None: ...
    def result(self) -> list[Completion]: ...
    def cancel(self) -> None: ...

class Watch:
    def next(self) -> dict[str, Any] | None: ...
    def stop(self) -> None: ...

class Engine:
    warnings: list[str]
    most_running: int
    def __init__(
        self, keywords: Mapping[str, Any], on_progress: Callable[[str, int, int], None], /
    ) -> None: ...
    def default_sampling(self) -> dict[str, Any]: ...
    def submit(
        self, request: Request, keywords: Mapping[str, Any], has_live_reader: bool, /
    ) -> Stream: ...
    def watch(
        self, source: str | os.PathLike[str] | bytes, keywords: Mapping[str, Any], /
    ) -> Watch: ...

def register_pruner(
    name: str,
    select: Callable[
        [NDArray[np.float32], float, list[bool]], tuple[list[int], NDArray[np.float32]]
    ],
    needs_changes: bool,
    /,
) -> None: ...
