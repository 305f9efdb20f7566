"""The worker's side of a peer. Each call and each result is one line of JSON.

A worker runs in its peer's environment, so it imports nothing else of the benchmark's.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from PIL import Image


class Prompt(TypedDict):
    frames: str  # A folder of PNG files, at the vision encoder's input size.
    token_ids: list[int]


class FirstToken(TypedDict):
    seconds: float
    token: int


def read_frames(prompt: Prompt) -> NDArray[np.uint8]:
    """[frames, height, width, 3]"""
    files = sorted(Path(prompt["frames"]).iterdir())
    return np.stack([np.asarray(Image.open(file)) for file in files])


def timed(first_token: Callable[[], int]) -> FirstToken:
    start = time.perf_counter()
    token = first_token()
    return {"seconds": time.perf_counter() - start, "token": token}


def fastest(trials: Mapping[str, Callable[[], object]], rounds: int = 3) -> str:
    """The name of the trial with the best time. The first round also serves as a warm-up."""
    seconds: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            start = time.perf_counter()
            trial()
            seconds[name].append(time.perf_counter() - start)
    print("Seconds in each trial:", json.dumps(seconds, indent=2), file=sys.stderr)
    return min(seconds, key=lambda name: min(seconds[name]))


def serve(load: Callable[..., Any]) -> None:
    """Answers calls of the methods of load(model, threads), until its input ends."""
    # Libraries print to standard output, so that is redirected, and the results use a copy of it.
    with os.fdopen(os.dup(1), "w") as results:
        os.dup2(2, 1)
        engine = load(Path(sys.argv[1]), int(sys.argv[2]))
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            print(json.dumps(getattr(engine, method)(*arguments)), file=results, flush=True)
