"""The forms of a prompt for `LLM.generate`."""

from collections.abc import Mapping, Sequence
from typing import Any, Required, TypedDict


class PromptOptions(TypedDict, total=False):
    multi_modal_data: Mapping[str, Any]  # "image" and "video": an item, or a list of them.
    multi_modal_uuids: Mapping[str, Any]  # Not needed: media is cached by its content.
    mm_processor_kwargs: Mapping[str, Any] | None
    media_io_kwargs: Mapping[str, Any] | None
    cache_salt: str
    video_reuse: bool
    video_reuse_threshold: float
    video_pruning_rate: float
    video_pruning_method: str
    image_pruning_rate: float
    image_pruning_method: str


class TextPrompt(PromptOptions, total=False):
    prompt: Required[str]  # With one placeholder for each image and video.


class TokensPrompt(PromptOptions, total=False):
    prompt_token_ids: Required[Sequence[int]]


Prompt = str | Sequence[int] | TextPrompt | TokensPrompt | Mapping[str, Any]
Conversation = Sequence[Mapping[str, Any]]
