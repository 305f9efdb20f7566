from collections.abc import Iterator
from contextlib import contextmanager

from stillframe._native import core


class StreamGroup:
    """The open streams of one call, which are cancelled together. Any thread may use it."""

    def __init__(self) -> None:
        self._open: set[core.Stream] = set()
        self._is_cancelled = False

    @contextmanager
    def holding(self, stream: core.Stream) -> Iterator[core.Stream]:
        # The stream is added before the flag is read, so `cancel` cannot miss it.
        self._open.add(stream)
        try:
            if self._is_cancelled:
                stream.cancel()
            yield stream
        finally:
            self._open.discard(stream)

    def cancel(self) -> None:
        self._is_cancelled = True
        for stream in self._open.copy():
            stream.cancel()
