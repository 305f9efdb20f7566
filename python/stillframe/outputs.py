from dataclasses import dataclass
from typing import Any


@dataclass
class Logprob:
    logprob: float
    rank: int | None  # From 1. None for a chosen token that is not among those reported.
    decoded_token: str


@dataclass
class CompletionOutput:
    index: int
    text: str
    token_ids: list[int]
    cumulative_logprob: float | None
    logprobs: list[dict[int, Logprob]] | None  # For each token: its own first, then the likeliest.
    finish_reason: str
    stop_reason: int | str | None


@dataclass
class RequestOutput:
    request_id: str
    prompt: str | None  # If it was given as a text.
    prompt_token_ids: list[int]  # With a placeholder for each token of media, before pruning.
    outputs: list[CompletionOutput]
    num_cached_tokens: int
    stillframe: dict[str, Any]  # Stage times, what was seen of each image and video, and warnings.
    finished: bool = True
