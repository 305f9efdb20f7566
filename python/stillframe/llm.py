import json
import os
import random
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Literal, overload

from tqdm.auto import tqdm

from stillframe import _completions, _request
from stillframe._flags import to_flags, to_json, with_argument_names
from stillframe._native import core
from stillframe._progress import LoadingBars
from stillframe.outputs import RequestOutput
from stillframe.prompts import Conversation, Prompt
from stillframe.sampling_params import SamplingParams

Params = SamplingParams | Sequence[SamplingParams] | None
MakeRequest = Callable[[core.Cancellation], _request.Request]


class LLM:
    """A loaded model. `arguments` are the flags of `stillframe serve`, spelled with underscores.

    Several threads may use it at once. `seed` makes the sampling of a whole script repeatable.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        seed: int | None = None,
        use_tqdm_on_load: bool = True,
        **arguments: Any,
    ) -> None:
        flags = list(to_flags({"model": model, **arguments}))
        try:
            with closing(LoadingBars(use_tqdm_on_load)) as bars:
                self._engine = core.Engine(flags, bars.update)
        except core.Error as error:
            message = with_argument_names(str(error))
            if message.endswith("is not an option of this command"):
                raise TypeError(
                    f"LLM() has no argument {message.split()[0].split('=')[0]}"
                ) from None
            raise core.Error(message) from None
        for warning in self._engine.warnings:
            warnings.warn(with_argument_names(warning), stacklevel=2)
        self._rate = (arguments.get("mm_processor_kwargs") or {}).get("fps", arguments.get("fps"))
        self._seeds = None if seed is None else random.Random(seed)
        self._threads = ThreadPoolExecutor(self._engine.most_running, "stillframe")

    def get_default_sampling_params(self) -> SamplingParams:
        """Those of the model's generation_config.json."""
        return SamplingParams(**self._engine.default_sampling())

    @overload
    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: Params = None,
        *,
        use_tqdm: bool = True,
        return_exceptions: Literal[False] = False,
    ) -> list[RequestOutput]: ...

    @overload
    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: Params = None,
        *,
        use_tqdm: bool = True,
        return_exceptions: bool,
    ) -> Sequence[RequestOutput | Exception]: ...

    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: Params = None,
        *,
        use_tqdm: bool = True,
        return_exceptions: bool = False,
    ) -> Sequence[RequestOutput | Exception]:
        """Answers prompts that have been through a chat template, in their order.

        If some fail, the others finish. Then the first error is raised, with all the results in its
        `outputs`; or with `return_exceptions`, each error stands in the place of its result.
        """
        listed = [prompts] if isinstance(prompts, str | Mapping) else prompts
        makers = [partial(_request.of_prompt, prompt, self._rate) for prompt in listed]
        return self._run(makers, sampling_params, use_tqdm, return_exceptions)

    @overload
    def chat(
        self,
        messages: Conversation | Sequence[Conversation],
        sampling_params: Params = None,
        *,
        use_tqdm: bool = True,
        return_exceptions: Literal[False] = False,
        **fields: Any,
    ) -> list[RequestOutput]: ...

    @overload
    def chat(
        self,
        messages: Conversation | Sequence[Conversation],
        sampling_params: Params = None,
        *,
        use_tqdm: bool = True,
        return_exceptions: bool,
        **fields: Any,
    ) -> Sequence[RequestOutput | Exception]: ...

    def chat(
        self,
        messages: Conversation | Sequence[Conversation],
        sampling_params: Params = None,
        *,
        use_tqdm: bool = True,
        return_exceptions: bool = False,
        **fields: Any,
    ) -> Sequence[RequestOutput | Exception]:
        """Answers one conversation or several, as `generate` does prompts.

        `fields` are those of a chat request, such as `mm_processor_kwargs` or `video_reuse`.
        """

        def make(conversation: Any, cancellation: core.Cancellation) -> _request.Request:
            request = _request.Request(fields, self._rate, cancellation)
            request.set_conversation(conversation)
            return request

        listed = [messages] if messages and isinstance(messages[0], Mapping) else messages
        makers = [partial(make, conversation) for conversation in listed]
        return self._run(makers, sampling_params, use_tqdm, return_exceptions)

    def _run(
        self, makers: Sequence[MakeRequest], params: Params, use_tqdm: bool, keeps_errors: bool
    ) -> list[RequestOutput | Exception]:
        results = self._answer_all(makers, self._each_params(params, len(makers)), use_tqdm)
        for result in results:
            for warning in [] if isinstance(result, Exception) else result.stillframe["warnings"]:
                warnings.warn(warning, stacklevel=3)
        failed = [(i, each) for i, each in enumerate(results) if isinstance(each, Exception)]
        if failed and not keeps_errors:
            index, error = failed[0]
            error.add_note(f"In prompt {index}; {len(failed)} of {len(results)} failed.")
            vars(error)["outputs"] = results
            raise error
        return results

    def _each_params(self, params: Params, count: int) -> list[SamplingParams]:
        params = self.get_default_sampling_params() if params is None else params
        listed = [params] * count if isinstance(params, SamplingParams) else list(params)
        if len(listed) != count:
            raise core.Error(f"there are {count} prompts, and {len(listed)} SamplingParams")
        if self._seeds is None:
            return listed
        return [
            replace(each, seed=self._seeds.getrandbits(62)) if each.seed is None else each
            for each in listed
        ]

    def _answer_all(
        self, makers: Sequence[MakeRequest], params: Sequence[SamplingParams], use_tqdm: bool
    ) -> list[RequestOutput | Exception]:
        """This thread only waits, and so hears Ctrl-C at once."""
        cancellation, futures = core.Cancellation(), []
        try:
            for make, own in zip(makers, params, strict=True):
                futures.append(self._threads.submit(self._answer, make, own, cancellation))
            with tqdm(desc="Processed prompts", total=len(futures), disable=not use_tqdm) as bar:
                for _ in as_completed(futures):
                    bar.update()
        except BaseException:
            running = [future for future in futures if not future.cancel()]
            cancellation.cancel()
            wait(running)
            raise
        return [future.result() for future in futures]

    def _answer(
        self, make: MakeRequest, params: SamplingParams, cancellation: core.Cancellation
    ) -> RequestOutput | Exception:
        try:
            request = make(cancellation)
            body = to_json(request.body | _completions.sampling_fields(params))
            reply = json.loads(
                self._engine.answer(body, request.media, request.prompt, cancellation)
            )
        except core.Error as error:
            return core.Error(with_argument_names(str(error)))
        except Exception as error:
            return error
        reply["stillframe"]["warnings"] += request.warnings
        text = request.prompt if isinstance(request.prompt, str) else None
        return _completions.read_output(reply, text, params)
