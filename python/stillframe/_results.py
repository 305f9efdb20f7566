"""The engine's completions as vLLM's classes."""

import os

from stillframe._native import core
from stillframe.outputs import CompletionOutput, Logprob, RequestOutput, ToolCall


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
        reasoning=completion.reasoning,
        tool_calls=[_read_call(i, call) for i, call in enumerate(completion.tool_calls)],
    )


def add_delta(output: CompletionOutput, delta: core.Delta, count: int | None) -> None:
    """`count` is the `logprobs` of `SamplingParams`."""
    output.text += delta.text
    output.reasoning += delta.reasoning
    output.token_ids.append(delta.token.chosen.id)
    output.finish_reason = delta.finish_reason
    for piece in delta.tool_calls:
        if output.tool_calls and output.tool_calls[-1].index == piece.index:
            output.tool_calls[-1].arguments += piece.arguments
        else:
            output.tool_calls.append(_read_call(piece.index, piece))
    if count is not None:
        output.logprobs = output.logprobs or []
        output.logprobs.append(_read_logprobs(delta.token, count))
        output.cumulative_logprob = (output.cumulative_logprob or 0) + delta.token.chosen.logprob


def _read_call(index: int, call: core.ToolCall) -> ToolCall:
    return ToolCall(index, call.id, call.name, call.arguments)


def _read_logprobs(token: core.GeneratedToken, count: int | None) -> dict[int, Logprob]:
    top = token.top
    ranks = {entry.id: rank for rank, entry in enumerate(top, 1)}
    return {
        entry.id: Logprob(entry.logprob, ranks.get(entry.id), entry.text)
        for entry in (token.chosen, *top[:count])
    }
