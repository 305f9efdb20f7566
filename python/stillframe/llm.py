import os
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, cast, overload

from tqdm.auto import tqdm

from stillframe import _request
from stillframe._loaded import (
    CHAT_OPTIONS,
    PROMPT_OPTIONS,
    LoadedModel,
    MakeRequest,
    Params,
    checked,
    refuse_if_forked,
)
from stillframe._native import core
from stillframe._results import read_output
from stillframe._streams import StreamGroup
from stillframe._threads import run_all
from stillframe.inputs import Conversation, Prompt
from stillframe.outputs import RequestOutput
from stillframe.sampling_params import SamplingParams
from stillframe.watch import Watch


class LLM(LoadedModel):
    """A loaded model. Its arguments are the flags of `stillframe serve`, spelled with underscores.

    Several threads may use it at once. `seed` makes the sampling of a whole script repeatable.
    """

    @overload
    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: Literal[False] = False,
        **options: Any,
    ) -> list[RequestOutput]: ...

    @overload
    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: bool,
        **options: Any,
    ) -> Sequence[RequestOutput | Exception]: ...

    def generate(
        self,
        prompts: Prompt | Sequence[Prompt],
        sampling_params: Params = None,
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
        shared = checked("generate", options, PROMPT_OPTIONS)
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
        sampling_params: Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: Literal[False] = False,
        **options: Any,
    ) -> list[RequestOutput]: ...

    @overload
    def chat(
        self,
        messages: Conversation | Sequence[Conversation],
        sampling_params: Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: bool,
        **options: Any,
    ) -> Sequence[RequestOutput | Exception]: ...

    def chat(
        self,
        messages: Conversation | Sequence[Conversation],
        sampling_params: Params = None,
        use_tqdm: bool = True,
        *,
        return_exceptions: bool = False,
        **options: Any,
    ) -> Sequence[RequestOutput | Exception]:
        """Answers one conversation or several, as `generate` does prompts. It takes `tools` too."""
        fields = checked("chat", options, CHAT_OPTIONS)
        if isinstance(messages, str | Mapping):
            raise TypeError('a conversation is a list of dicts, each with "role" and "content"')
        listed = [messages] if messages and isinstance(messages[0], Mapping) else messages
        makers = [
            partial(_request.of_conversation, cast(Conversation, each), fields, self._frame_options)
            for each in listed
        ]
        return self._run(makers, sampling_params, use_tqdm, return_exceptions)

    def watch(
        self,
        source: str | os.PathLike[str] | bytes,
        when: str | Sequence[str] = (),
        *,
        describe: str | None = None,
        schema: str | Mapping[str, Any] | type | None = None,
        **options: Any,
    ) -> Watch:
        """Watches a file, a pipe, a camera device or a URL, and yields its events as they happen.

        An event lasts while the answer to a question in `when` is yes, or without any, while
        something moves. `describe` is a prompt about each event, whose answer may follow `schema`.
        `options` are the other fields of POST /v1/watch, such as `fps`, `start` and `threshold`.
        """
        refuse_if_forked()
        if not isinstance(source, str | os.PathLike | bytes):
            raise TypeError("the source is a path, a URL, or the bytes of a video file")
        fields = {
            "when": [when] if isinstance(when, str) else list(when),
            "describe": describe,
            "schema": _request.schema_text(schema),
        }
        return Watch(self._engine.watch(source, options | fields))

    def _run(
        self, makers: Sequence[MakeRequest], params: Params, use_tqdm: bool, keeps_errors: bool
    ) -> list[RequestOutput | Exception]:
        refuse_if_forked()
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

    def _answer_all(
        self, makers: Sequence[MakeRequest], params: Sequence[SamplingParams], use_tqdm: bool
    ) -> list[RequestOutput | Exception]:
        streams = StreamGroup()
        jobs = [
            partial(self._answer, make, own, streams)
            for make, own in zip(makers, params, strict=True)
        ]
        with tqdm(desc="Processed prompts", total=len(jobs), disable=not use_tqdm) as bar:
            return run_all(jobs, self._engine.most_running, bar.update, streams.cancel)

    def _answer(
        self, make: MakeRequest, params: SamplingParams, streams: StreamGroup
    ) -> RequestOutput | Exception:
        try:
            made = make()
            options = made.options | _request.sampling_options(params)
            with streams.holding(self._engine.submit(made.request, options, False)) as stream:
                output = read_output(stream, made.text, params.logprobs)
        except core.Error as error:
            return core.Error(str(error))  # Its traceback would keep the request's pixels alive.
        except Exception as error:
            return error
        output.stillframe["warnings"] += made.warnings
        return output
