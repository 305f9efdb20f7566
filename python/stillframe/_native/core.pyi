import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str

class Error(ValueError): ...
class UsageError(Error): ...

class Cancellation:
    def cancel(self) -> None: ...

class Media:
    @staticmethod
    def of_file(
        path: str | os.PathLike[str], is_image: bool, cancellation: Cancellation, /
    ) -> Media: ...
    @staticmethod
    def of_bytes(
        name: str, data: bytes, is_image: bool, cancellation: Cancellation, /
    ) -> Media: ...
    @staticmethod
    def of_pixels(
        name: str,
        frames: NDArray[np.uint8],
        times: Sequence[float],
        duration: float,
        is_sampled: bool,
        /,
    ) -> Media: ...

class Engine:
    def __init__(
        self, flags: Sequence[str], on_progress: Callable[[str, int, int], None], /
    ) -> None: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def most_running(self) -> int: ...
    def default_sampling(self) -> dict[str, Any]: ...
    def answer(
        self,
        body: str,
        media: Mapping[str, Media],
        prompt: str | Sequence[int] | None,
        cancellation: Cancellation,
    ) -> str: ...

def register_pruner(
    name: str,
    select: Callable[
        [NDArray[np.float32], float, list[bool]], tuple[list[int], NDArray[np.float32]]
    ],
    needs_changes: bool,
    /,
) -> None: ...
