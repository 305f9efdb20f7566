"""Questions about videos and images, with vLLM's offline API."""

from stillframe._native import core as _core
from stillframe.async_llm import AsyncLLM
from stillframe.engine.arg_utils import AsyncEngineArgs, EngineArgs
from stillframe.inputs import TextPrompt, TokensPrompt
from stillframe.llm import LLM
from stillframe.outputs import CompletionOutput, Logprob, RequestOutput, ToolCall
from stillframe.pruning import pruner
from stillframe.sampling_params import RequestOutputKind, SamplingParams, StructuredOutputsParams
from stillframe.watch import Watch

__version__: str = _core.version

Error = _core.Error
"""A ValueError for a fault in what was asked: a file, a model, an option or a prompt."""

__all__ = [
    "LLM",
    "AsyncEngineArgs",
    "AsyncLLM",
    "CompletionOutput",
    "EngineArgs",
    "Error",
    "Logprob",
    "RequestOutput",
    "RequestOutputKind",
    "SamplingParams",
    "StructuredOutputsParams",
    "TextPrompt",
    "TokensPrompt",
    "ToolCall",
    "Watch",
    "pruner",
]
