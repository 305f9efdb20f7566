"""What `LLM` and `AsyncLLM` share: the loaded model, and the making of a request."""

import os
import random
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Any

from stillframe import _request
from stillframe._frame_times import frame_options
from stillframe._native import core
from stillframe._progress import LoadingBars
from stillframe.inputs import PromptOptions
from stillframe.sampling_params import SamplingParams

Params = SamplingParams | Sequence[SamplingParams] | None
MakeRequest = Callable[[], _request.Translation]

PROMPT_OPTIONS = PromptOptions.__annotations__.keys() - {"multi_modal_data", "multi_modal_uuids"}
CHAT_OPTIONS = PROMPT_OPTIONS | {
    "add_generation_prompt",
    "continue_final_message",
    "chat_template_kwargs",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
}


def checked(method: str, options: Mapping[str, Any], known: set[str]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := given.keys() - known:
        raise TypeError(f"{method}() has no argument {min(unknown)}")
    return given


@cache
def _first_process() -> int:
    return os.getpid()


def refuse_if_forked() -> None:
    """A child has none of the engine's threads, and would wait for them for ever."""
    if _first_process() != os.getpid():
        raise RuntimeError("this process was forked after an LLM was made; start it with 'spawn'")


class LoadedModel:
    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        seed: int | None = None,
        use_tqdm_on_load: bool = True,
        **arguments: Any,
    ) -> None:
        refuse_if_forked()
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

    def _each_params(self, params: Params, count: int) -> list[SamplingParams]:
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
