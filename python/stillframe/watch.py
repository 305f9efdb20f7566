from typing import Any, Self

from stillframe._native import core


class Watch:
    """An iterator over the events of `LLM.watch`: the dicts that `stillframe watch --json` prints.

    It runs until its source ends, or until it is stopped, closed or dropped.
    """

    def __init__(self, native: core.Watch) -> None:
        self._native: core.Watch | None = native

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> dict[str, Any]:
        event = self._native.next() if self._native else None
        if event is None:
            raise StopIteration
        return event

    def stop(self) -> None:
        """Ends it as if its source had ended, so the last ends and the summary still come.

        Any thread may call it, and so may a handler of KeyboardInterrupt.
        """
        if native := self._native:
            native.stop()

    def close(self) -> None:
        """Lets go of the source at once. No more events come."""
        self._native = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
