import os
import random
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, cast, overload

from tqdm.auto import tqdm

from stillframe import _request
from stillframe._frame_times import frame_options
from stillframe._native import core
from stillframe._progress import LoadingBars
from stillframe._results import read_output
from stillframe._streams import StreamGroup
from stillframe._threads import run_all
from stillframe.inputs import Conversation, Prompt, PromptOptions
from stillframe.outputs import RequestOutput
from stillframe.sampling_params import SamplingParams

_Params = SamplingParams | Sequence[SamplingParams] | None
_MakeRequest = Callable[[], _request.Translation]

_OPTIONS = PromptOptions.__annotations__.keys() - {"multi_modal_data", "multi_modal_uuids"}
_CHAT_OPTIONS = _OPTIONS | {
    "add_generation_prompt",
    "continue_final_message",
    "chat_template_kwargs",
}


def _checked(method: str, options: Mapping[str, Any], known: set[str]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := given.keys() - known:
        raise TypeError(f"{method}() has no argument {min(unknown)}")
    return given


@cache
def _first_process() -> int:
    return os.getpid()


def _refuse_if_forked() -> None:
    """A child has none of the engine's threads, and would wait for them for ever."""
    if _first_process() != os.getpid():
        raise RuntimeError("this process was forked after an LLM was made; start it with 'spawn'")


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
        _refuse_if_forked()
        for name in ("media_io_kwargs", "mm_processor_kwargs"):
            if not isinstance(arguments.get(name), Mapping | None):
                raise TypeError(f"{name} is a dict")
        self._frame_options = frame_options(arguments)
        arguments["mm_processor_kwargs"] = dict(arguments.get("mm_processor_kwargs") or {})
        arguments["mm_processor_kwargs"].pop("do_sample_frames", None)
        if dtype := arguments.get("dtype"):
            arguments["dtype"] = str(dtype).removeprefix("torch.")
        with closing(LoadingBars(use_tqdm_on_load)) as bars:
            self._engine = core.Engine({"model": model, **arguments}, bars.update)
        for warning in self._engine.warnings:
            warnings.warn(warning, stacklevel=2)
        self._seeds = None if seed is None else random.Random(int(seed))

    def get_default_sampling_params(self) -> SamplingParams:
        """The defaults from the model's generation_config.json."""
        return SamplingParams(**self._engine.default_sampling())

    @overload
    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: _Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: Literal[False] = False,
        **options: Any,
    ) -> list[RequestOutput]: ...

    @overload
    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: _Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: bool,
        **options: Any,
    ) -> Sequence[RequestOutput | Exception]: ...

    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: _Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: bool = False,
        **options: Any,
    ) -> Sequence[RequestOutput | Exception]:
        """Answers prompts that have been through a chat template, in their order.

        If some fail, the others finish. Then the first error is raised, with all the results in its
        `outputs`; or with `return_exceptions`, each error stands in the place of its result.
        `options`, such as `mm_processor_kwargs` or `video_reuse`, apply to every prompt.
        """
        shared = _checked("generate", options, _OPTIONS)
        is_one = isinstance(prompts, str | Mapping) or _request.is_token_list(prompts)
        makers = [
            partial(_request.of_prompt, prompt, shared, self._frame_options)
            for prompt in ([prompts] if is_one else prompts)
        ]
        return self._run(makers, sampling_params, use_tqdm, return_exceptions)

    @overload
    def chat(
        self,
        messages: Conversation | Sequence[Conversation],
        sampling_params: _Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: Literal[False] = False,
        **options: Any,
    ) -> list[RequestOutput]: ...

    @overload
    def chat(
        self,
        messages: Conversation | Sequence[Conversation],
        sampling_params: _Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: bool,
        **options: Any,
    ) -> Sequence[RequestOutput | Exception]: ...

    def chat(
        self,
        messages: Conversation | Sequence[Conversation],
        sampling_params: _Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: bool = False,
        **options: Any,
    ) -> Sequence[RequestOutput | Exception]:
        """Answers one conversation or several, as `generate` does prompts."""
        fields = _checked("chat", options, _CHAT_OPTIONS)
        if isinstance(messages, str | Mapping):
            raise TypeError('a conversation is a list of dicts, each with "role" and "content"')
        listed = [messages] if messages and isinstance(messages[0], Mapping) else messages
        makers = [
            partial(_request.of_conversation, cast(Conversation, each), fields, self._frame_options)
            for each in listed
        ]
        return self._run(makers, sampling_params, use_tqdm, return_exceptions)

    def _run(
        self, makers: Sequence[_MakeRequest], params: _Params, use_tqdm: bool, keeps_errors: bool
    ) -> list[RequestOutput | Exception]:
        _refuse_if_forked()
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

    def _each_params(self, params: _Params, count: int) -> list[SamplingParams]:
        params = self.get_default_sampling_params() if params is None else params
        listed = [params] * count if isinstance(params, SamplingParams) else list(params)
        if not all(isinstance(each, SamplingParams) for each in listed):
            raise TypeError("sampling_params is a SamplingParams, or a list of them")
        if len(listed) != count:
            raise core.Error(f"there are {count} prompts, and {len(listed)} SamplingParams")
        if self._seeds is None:
            return listed
        return [
            replace(each, seed=self._seeds.getrandbits(62)) if each.seed is None else each
            for each in listed
        ]

    def _answer_all(
        self, makers: Sequence[_MakeRequest], params: Sequence[SamplingParams], use_tqdm: bool
    ) -> list[RequestOutput | Exception]:
        streams = StreamGroup()
        jobs = [
            partial(self._answer, make, own, streams)
            for make, own in zip(makers, params, strict=True)
        ]
        with tqdm(desc="Processed prompts", total=len(jobs), disable=not use_tqdm) as bar:
            return run_all(jobs, self._engine.most_running, bar.update, streams.cancel)

    def _answer(
        self, make: _MakeRequest, params: SamplingParams, streams: StreamGroup
    ) -> RequestOutput | Exception:
        try:
            made = make()
            options = made.options | _request.sampling_options(params)
            with streams.holding(self._engine.submit(made.request, options)) as stream:
                output = read_output(stream, made.text, params.logprobs)
        except core.Error as error:
            return core.Error(str(error))  # Its traceback would keep the request's pixels alive.
        except Exception as error:
            return error
        output.stillframe["warnings"] += made.warnings
        return output
