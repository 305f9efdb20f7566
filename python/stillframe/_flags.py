"""Python's arguments as the command's flags, so that one parser reads both."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any


def to_json(value: object) -> str:
    """Scripts compute their numbers with NumPy and torch."""

    def plain(item: Any) -> object:
        if hasattr(item, "tolist"):
            return item.tolist()
        raise TypeError(f"{type(item).__name__} is not a number, a text, a list or a dict")

    return json.dumps(value, default=plain)


def to_flags(arguments: Mapping[str, object]) -> Iterator[str]:
    for name, value in arguments.items():
        flag = name.replace("_", "-")
        if _asks_for_nothing(name, value):
            continue
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif isinstance(value, Mapping):
            yield f"--{flag}={to_json(dict(value))}"
        elif isinstance(value, list | tuple):
            yield from (f"--{flag}={each}" for each in value)
        elif isinstance(value, float) and value.is_integer():
            yield f"--{flag}={int(value)}"
        elif name == "dtype":
            yield f"--dtype={str(value).removeprefix('torch.')}"
        else:
            yield f"--{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"


def _asks_for_nothing(name: str, value: object) -> bool:
    if value is False:  # Of vLLM's features, this is the only one that is on here.
        return name.startswith("enable_") and name != "enable_prefix_caching"
    return value is None or (isinstance(value, str | Mapping) and not value)


def with_argument_names(message: str) -> str:
    flag = re.compile(r"(?<![\w/.-])--([a-z][a-z-]*[a-z])(?![\w-]|\.\w)")
    message = flag.sub(lambda match: match[1].replace("-", "_"), message)
    return message.replace("top_logprobs", "logprobs")
