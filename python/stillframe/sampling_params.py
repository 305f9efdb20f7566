from dataclasses import dataclass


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
