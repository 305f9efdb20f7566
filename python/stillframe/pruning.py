"""Pruning methods that are written in Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from stillframe._native import core

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_Select = TypeVar("_Select", bound=Callable[..., Any])


def pruner(name: str, *, needs_changes: bool = False) -> Callable[[_Select], _Select]:
    """Makes a function the pruning method `name`, for every model.

    It takes `embeddings`, of the shape (groups, rows, columns, width), and `rate`, the share of
    tokens to drop. A group is a frame, a pair of frames or a tile. It returns the tokens to keep:
    a mask of the shape (groups, rows, columns), or flat indices in any order. To merge tokens, it
    returns those along with a new value for each: (kept, values).

    With `needs_changes` it serves only videos, runs at any rate, and also takes a mask of the
    tokens that count as changed: those that the `changed` pruner keeps.
    """
    import numpy as np

    if not isinstance(name, str):
        raise TypeError('a pruner needs a name, as in @pruner("mine")')

    def register(function: _Select) -> _Select:
        def select(
            embeddings: NDArray[np.float32], rate: float, changed: list[bool]
        ) -> tuple[list[int], NDArray[np.float32]]:
            *grid, width = embeddings.shape
            changes = [np.reshape(changed, grid)] if needs_changes else []
            result = function(np.array(embeddings), rate, *changes)
            merges = isinstance(result, tuple) and len(result) == 2
            chosen, values = result if merges else (result, None)
            kept, tokens = np.asarray(chosen), embeddings.size // width
            if kept.dtype == bool and kept.shape in {tuple(grid), (tokens,)}:
                kept = np.flatnonzero(kept)
            if kept.ndim != 1 or (kept.size and kept.dtype.kind not in "iu"):
                raise core.Error(
                    f"the pruner '{name}' must give a mask of the shape {tuple(grid)} or a list of "
                    f"indices, not {kept.dtype} of the shape {kept.shape}"
                )
            if len(np.unique(kept)) < len(kept) or ((kept < 0) | (kept >= tokens)).any():
                raise core.Error(f"the pruner '{name}' must give distinct indices below {tokens}")
            order = kept.argsort()
            if values is None:
                return kept[order].tolist(), np.empty(0, np.float32)
            merged = np.asarray(values, np.float32)
            if merged.shape != (len(kept), width):
                raise core.Error(
                    f"the pruner '{name}' must give values of the shape {(len(kept), width)}, "
                    f"not {merged.shape}"
                )
            return kept[order].tolist(), merged[order]

        core.register_pruner(name, select, needs_changes)
        return function

    return register
