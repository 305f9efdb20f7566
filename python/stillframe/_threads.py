"""Runs the prompts of one call, in a way that Ctrl-C may interrupt at any point."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

Result = TypeVar("Result")


def run_all(
    jobs: Sequence[Callable[[], Result]],
    most_at_once: int,
    on_done: Callable[[], object],
    cancel: Callable[[], None],
) -> list[Result]:
    """Runs the jobs on worker threads, and returns their results in order.

    The calling thread only waits, so Ctrl-C is safe wherever it strikes. In a ThreadPoolExecutor it
    can leave a lock held.
    """
    pending = deque(enumerate(jobs))
    results: dict[int, Result] = {}
    done: SimpleQueue[BaseException | None] = SimpleQueue()

    def work() -> None:
        with suppress(IndexError):  # No job is left.
            while True:
                index, job = pending.popleft()
                try:
                    results[index] = job()
                    done.put(None)
                except BaseException as error:
                    done.put(error)

    threads = [threading.Thread(target=work) for _ in range(min(most_at_once, len(jobs)))]
    process = os.getpid()

    def end_all() -> None:
        if os.getpid() != process:  # A forked child would wait for locks that nobody can release.
            return
        pending.clear()
        cancel()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()

    finish = weakref.finalize(work, end_all)  # Also at exit, if the caller is a daemon thread.
    try:
        for thread in threads:
            thread.start()
        for _ in jobs:
            if error := done.get():
                raise error
            on_done()
    finally:
        finish()
    return [results[index] for index in range(len(jobs))]
