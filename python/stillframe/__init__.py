"""Questions about videos and images, with vLLM's offline API."""

from stillframe._native import core as _core
from stillframe.engine.arg_utils import EngineArgs
from stillframe.inputs import TextPrompt, TokensPrompt
from stillframe.llm import LLM
from stillframe.outputs import CompletionOutput, Logprob, RequestOutput
from stillframe.pruning import pruner
from stillframe.sampling_params import SamplingParams

__version__: str = _core.version

Error = _core.Error
"""A ValueError for a fault in what was asked: a file, a model, an option or a prompt."""

__all__ = [
    "LLM",
    "CompletionOutput",
    "EngineArgs",
    "Error",
    "Logprob",
    "RequestOutput",
    "SamplingParams",
    "TextPrompt",
    "TokensPrompt",
    "pruner",
]
