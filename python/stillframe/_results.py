"""The engine's completions as vLLM's classes."""

import os

from stillframe._native import core
from stillframe.outputs import CompletionOutput, Logprob, RequestOutput


def read_output(stream: core.Stream, prompt: str | None, logprobs: int | None) -> RequestOutput:
    """Waits for the stream's end. `logprobs` is that of `SamplingParams`."""
    completions = stream.result()
    return RequestOutput(
        request_id=os.urandom(16).hex(),
        prompt=prompt,
        prompt_token_ids=stream.prompt_token_ids,
        outputs=[_read_completion(i, each, logprobs) for i, each in enumerate(completions)],
        num_cached_tokens=completions[0].cached_tokens,
        stillframe=completions[0].report(),
    )


def _read_completion(
    index: int, completion: core.Completion, count: int | None
) -> CompletionOutput:
    tokens = [] if count is None else completion.tokens
    return CompletionOutput(
        index=index,
        text=completion.text,
        token_ids=completion.token_ids,
        cumulative_logprob=sum(token.chosen.logprob for token in tokens) if tokens else None,
        logprobs=[_read_logprobs(token, count) for token in tokens] or None,
        finish_reason=completion.finish_reason,
        stop_reason=completion.stop_reason,
    )


def _read_logprobs(token: core.GeneratedToken, count: int | None) -> dict[int, Logprob]:
    top = token.top
    ranks = {entry.id: rank for rank, entry in enumerate(top, 1)}
    return {
        entry.id: Logprob(entry.logprob, ranks.get(entry.id), entry.text)
        for entry in (token.chosen, *top[:count])
    }
