from dataclasses import dataclass
from enum import Enum
from typing import Any


@dataclass(kw_only=True)
class StructuredOutputsParams:
    """The form that an answer must have. Set one field."""

    json: str | dict[str, Any] | type | None = None  # A JSON schema, or a Pydantic model.
    json_object: bool | None = None
    choice: list[str] | None = None
    regex: str | None = None
    grammar: str | None = None  # In GBNF or Lark.


GuidedDecodingParams = StructuredOutputsParams
"""vLLM's older name."""


class RequestOutputKind(Enum):
    """What each output of `AsyncLLM` holds."""

    CUMULATIVE = 0  # All that has been generated so far.
    DELTA = 1  # What is new since the last output.
    FINAL_ONLY = 2  # There is one output, at the end.


@dataclass(kw_only=True)
class SamplingParams:
    """Each has the meaning and the default of vLLM's parameter of that name."""

    n: int = 1
    max_tokens: int | None = 16  # None runs to the end of the context.
    min_tokens: int = 0
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    seed: int | None = None
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    repetition_penalty: float = 1.0
    logit_bias: dict[int, float] | None = None
    stop: str | list[str] | None = None
    stop_token_ids: list[int] | None = None
    ignore_eos: bool = False
    include_stop_str_in_output: bool = False
    skip_special_tokens: bool = True
    logprobs: int | None = None  # How many of the likeliest, beside the chosen token.
    prompt_logprobs: None = None  # Not supported.
    structured_outputs: StructuredOutputsParams | None = None
    guided_decoding: StructuredOutputsParams | None = None  # vLLM's older name for that.
    output_kind: RequestOutputKind = RequestOutputKind.CUMULATIVE
