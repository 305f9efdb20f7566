import asyncio
import os
import threading
import warnings
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, Self
from weakref import WeakKeyDictionary

from stillframe import _request
from stillframe._loaded import (
    CHAT_OPTIONS,
    PROMPT_OPTIONS,
    LoadedModel,
    MakeRequest,
    checked,
    refuse_if_forked,
)
from stillframe._native import core
from stillframe._results import add_delta, read_output
from stillframe._streams import StreamGroup
from stillframe.engine.arg_utils import EngineArgs
from stillframe.inputs import Conversation, Prompt
from stillframe.outputs import CompletionOutput, RequestOutput
from stillframe.sampling_params import RequestOutputKind, SamplingParams


@dataclass
class _Started:
    prompt: str | None
    prompt_token_ids: list[int]


class _Aborted:
    pass


# What a request's thread tells its reader. A `RequestOutput` is the whole result, and comes last.
_News = _Started | core.Delta | RequestOutput | Exception | _Aborted


class AsyncLLM(LoadedModel):
    """A loaded model for asyncio, which streams its answers. It takes the arguments of `LLM`.

    Use it from one event loop at a time. A request stops when it is aborted, when its task is
    cancelled, or when its generator is closed.
    """

    @classmethod
    def from_engine_args(cls, engine_args: EngineArgs) -> Self:
        return cls(**asdict(engine_args))

    def generate(
        self,
        prompt: Prompt,
        sampling_params: SamplingParams | None = None,
        request_id: str | None = None,
        *,
        priority: int = 0,
        **options: Any,
    ) -> AsyncGenerator[RequestOutput, None]:
        """Streams the answer to a prompt that has been through a chat template.

        The last output is `finished`, and only it has `stillframe` and `num_cached_tokens`. A
        reader that falls behind gets several tokens in one output. Low `priority` goes first.
        """
        shared = checked("generate", options, PROMPT_OPTIONS)
        make = partial(_request.of_prompt, prompt, shared, self._frame_options)
        return self._stream(partial(_with_priority, make, priority), sampling_params, request_id)

    def chat(
        self,
        messages: Conversation,
        sampling_params: SamplingParams | None = None,
        request_id: str | None = None,
        *,
        priority: int = 0,
        **options: Any,
    ) -> AsyncGenerator[RequestOutput, None]:
        """Streams the answer to one conversation, as `generate` does that to a prompt."""
        fields = checked("chat", options, CHAT_OPTIONS)
        if isinstance(messages, str | Mapping):
            raise TypeError('a conversation is a list of dicts, each with "role" and "content"')
        make = partial(_request.of_conversation, messages, fields, self._frame_options)
        return self._stream(partial(_with_priority, make, priority), sampling_params, request_id)

    async def abort(self, request_id: str | Iterable[str]) -> None:
        """Stops these requests, whose last outputs say "abort". An unknown id is ignored."""
        self._abort([request_id] if isinstance(request_id, str) else request_id)

    def shutdown(self) -> None:
        """Aborts every request."""
        self._abort(list(self._running))

    @cached_property
    def _running(self) -> dict[str, Callable[[], None]]:
        """For each request's id, what aborts it."""
        return {}

    @cached_property
    def _threads(self) -> WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]:
        """Only a request that the engine has room to run gets a thread. A semaphore serves one
        loop, and a script may call `asyncio.run` several times."""
        return WeakKeyDictionary()

    def _abort(self, request_ids: Iterable[str]) -> None:
        for request_id in request_ids:
            if abort := self._running.get(request_id):
                abort()

    async def _stream(
        self, make: MakeRequest, sampling_params: SamplingParams | None, request_id: str | None
    ) -> AsyncGenerator[RequestOutput, None]:
        refuse_if_forked()
        [params] = self._each_params(sampling_params, 1)
        request_id = os.urandom(16).hex() if request_id is None else request_id
        if request_id in self._running:
            raise core.Error(f"a request with the id {request_id!r} is already running")

        news: asyncio.Queue[_News] = asyncio.Queue()
        streams = StreamGroup()
        task = asyncio.create_task(self._run_on_thread(make, params, streams, news))

        def abort() -> None:
            news.put_nowait(_Aborted())
            streams.cancel()
            task.cancel()
            if self._running.get(request_id) is abort:
                del self._running[request_id]

        self._running[request_id] = abort
        try:
            outputs = _Outputs(request_id, params)
            while not outputs.is_finished:
                outputs.add(await news.get())
                while not news.empty() and not outputs.is_finished:
                    outputs.add(news.get_nowait())
                if outputs.is_finished:
                    abort()  # This frees its id, though the reader may never come back.
                if output := outputs.take():
                    yield output
        finally:
            abort()

    async def _run_on_thread(
        self,
        make: MakeRequest,
        params: SamplingParams,
        streams: StreamGroup,
        news: asyncio.Queue[_News],
    ) -> None:
        loop = asyncio.get_running_loop()
        has_ended = asyncio.Event()

        def tell(item: _News) -> None:
            loop.call_soon_threadsafe(news.put_nowait, item)

        def work() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                try:
                    self._read(make, params, streams, tell)
                except Exception as error:
                    tell(error)
                loop.call_soon_threadsafe(has_ended.set)

        async with self._threads.setdefault(loop, asyncio.Semaphore(self._engine.most_running)):
            try:
                threading.Thread(target=work).start()
            except RuntimeError as error:
                news.put_nowait(error)
            await has_ended.wait()

    def _read(
        self,
        make: MakeRequest,
        params: SamplingParams,
        streams: StreamGroup,
        tell: Callable[[_News], None],
    ) -> None:
        made = make()
        options = made.options | _request.sampling_options(params)
        is_live = params.output_kind is not RequestOutputKind.FINAL_ONLY
        with streams.holding(self._engine.submit(made.request, options, is_live)) as stream:
            delta = stream.next()
            if delta:
                tell(_Started(made.text, stream.prompt_token_ids))
            while delta:
                tell(delta)
                delta = stream.next()
            result = read_output(stream, made.text, params.logprobs)
        result.stillframe["warnings"] += made.warnings
        tell(result)


def _with_priority(make: MakeRequest, priority: int) -> _request.Translation:
    made = make()
    return replace(made, options=made.options | {"priority": priority})


class _Outputs:
    """Turns a request's news into the outputs that its `output_kind` asks for."""

    def __init__(self, request_id: str, params: SamplingParams) -> None:
        self._params = params
        self._last = RequestOutput(request_id, None, [], [], 0, {}, finished=False)
        self._answers: dict[int, CompletionOutput] = {}  # Since the last output, for deltas.
        self._totals: dict[int, float | None] = {}  # The log-probability of the earlier deltas.
        self._ended: set[int] = set()
        self._has_tokens = False

    @property
    def is_finished(self) -> bool:
        return self._last.finished

    def add(self, news: _News) -> None:
        match news:
            case Exception():
                raise news
            case _Started():
                self._last.prompt, self._last.prompt_token_ids = news.prompt, news.prompt_token_ids
            case core.Delta():
                add_delta(self._answer(news.index), news, self._params.logprobs)
                self._has_tokens = True
                if news.finish_reason:
                    self._ended.add(news.index)
            case _Aborted():
                self._last.finished = True
                for index in set(range(self._params.n)) - self._ended:
                    self._answer(index).finish_reason = "abort"
            case RequestOutput():
                self._last = replace(news, request_id=self._last.request_id)
                for index, answer in self._answers.items():
                    answer.stop_reason = news.outputs[index].stop_reason
                for warning in news.stillframe["warnings"]:
                    warnings.warn(warning, stacklevel=3)

    def take(self) -> RequestOutput | None:
        kind = self._params.output_kind
        # The very last token waits for the result, which is right behind it.
        is_due = self._has_tokens and len(self._ended) < self._params.n
        if not self.is_finished and (not is_due or kind is RequestOutputKind.FINAL_ONLY):
            return None
        answers = [self._answers[index] for index in sorted(self._answers)]
        self._has_tokens = False
        if kind is RequestOutputKind.DELTA:
            self._totals |= {answer.index: answer.cumulative_logprob for answer in answers}
            self._answers = {}
        return replace(self._last, outputs=[_copy_of(answer) for answer in answers])

    def _answer(self, index: int) -> CompletionOutput:
        if index not in self._answers:
            self._answers[index] = CompletionOutput(
                index, "", [], self._totals.get(index), None, None, None
            )
        return self._answers[index]


def _copy_of(answer: CompletionOutput) -> CompletionOutput:
    return replace(
        answer,
        token_ids=list(answer.token_ids),
        logprobs=answer.logprobs and list(answer.logprobs),
        tool_calls=[replace(call) for call in answer.tool_calls],
    )
