from dataclasses import dataclass, field
from typing import Any


@dataclass
class Logprob:
    logprob: float
    rank: int | None  # From 1. None for a chosen token that is not among those reported.
    decoded_token: str


@dataclass
class ToolCall:
    index: int  # Which of the answer's calls it is.
    id: str  # In a delta, this and the name are empty but in the call's first piece.
    name: str
    arguments: str  # A JSON object.


@dataclass
class CompletionOutput:
    index: int
    text: str
    token_ids: list[int]
    cumulative_logprob: float | None
    logprobs: list[dict[int, Logprob]] | None  # For each token: its own first, then the likeliest.
    finish_reason: str | None  # "stop", "length", "tool_calls" or "abort". None until it ends.
    stop_reason: int | str | None
    reasoning: str = ""  # What a thinking model wrote before `text`.
    tool_calls: list[ToolCall] = field(default_factory=list)

    def finished(self) -> bool:
        return self.finish_reason is not None


@dataclass
class RequestOutput:
    request_id: str
    prompt: str | None  # If it was given as a text.
    prompt_token_ids: list[int]  # With a placeholder for each token of media, before pruning.
    outputs: list[CompletionOutput]
    num_cached_tokens: int
    stillframe: dict[str, Any]  # Stage times, what was seen of each image and video, and warnings.
    finished: bool = True
