"""The JSON of a chat completion, to and from vLLM's classes."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from stillframe.outputs import CompletionOutput, Logprob, RequestOutput
from stillframe.sampling_params import SamplingParams


def sampling_fields(params: SamplingParams) -> dict[str, Any]:
    fields = asdict(params) | {"return_token_ids": True, "return_tokens_as_token_ids": True}
    if params.logit_bias:
        fields["logit_bias"] = {int(token): bias for token, bias in params.logit_bias.items()}
    if (count := fields.pop("logprobs")) is not None:
        fields |= {"logprobs": True, "top_logprobs": count or 1}  # One, to know a rank of 1.
    return fields


def read_output(completion: Any, prompt: str | None, params: SamplingParams) -> RequestOutput:
    return RequestOutput(
        request_id=completion["id"].removeprefix("chatcmpl-"),
        prompt=prompt,
        prompt_token_ids=completion["prompt_token_ids"],
        outputs=[_read_choice(choice, params.logprobs) for choice in completion["choices"]],
        num_cached_tokens=completion["usage"]["prompt_tokens_details"]["cached_tokens"],
        stillframe=completion["stillframe"],
    )


def _read_choice(choice: Any, count: int | None) -> CompletionOutput:
    steps = None if count is None else choice["logprobs"]["content"]
    return CompletionOutput(
        index=choice["index"],
        text=choice["message"]["content"],
        token_ids=choice["token_ids"],
        cumulative_logprob=steps and sum(step["logprob"] for step in steps),
        logprobs=steps and [_read_step(step, count) for step in steps],
        finish_reason=choice["finish_reason"],
        stop_reason=choice["stop_reason"],
    )


def _read_step(step: Mapping[str, Any], count: int | None) -> dict[int, Logprob]:
    ranks = {entry["token"]: rank for rank, entry in enumerate(step["top_logprobs"], 1)}
    return {
        int(entry["token"].removeprefix("token_id:")): Logprob(
            entry["logprob"],
            ranks.get(entry["token"]),
            bytes(entry["bytes"]).decode(errors="replace"),
        )
        for entry in (step, *step["top_logprobs"][:count])
    }
