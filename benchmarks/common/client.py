"""What a client of the server sees: the time to the first token, throughput and pauses."""

import itertools
import sys
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.support.server import Server, question, wait_until

Body = Mapping[str, Any]


def file_part(file: Path, kind: str = "video") -> dict[str, Any]:
    """A message part with a file: URL, which needs the server's --allowed-local-media-path."""
    return {"type": f"{kind}_url", f"{kind}_url": {"url": file.as_uri()}}


def frame_limit(frames: int) -> dict[str, Any]:
    return {"media_io_kwargs": {"video": {"num_frames": frames}}}


def uncached(body: Body) -> Body:
    """The request with a new cache salt, so that it hits neither the encoder nor prefix cache."""
    return {**body, "cache_salt": uuid.uuid4().hex}


def token_times(server: Server, body: Body) -> Iterator[float]:
    """When each token reaches the client. Token ids are counted, since text may be held back."""
    for chunk in server.stream({**body, "return_token_ids": True, "ignore_eos": True}):
        now = time.perf_counter()
        for choice in chunk["choices"]:
            yield from (now for _ in choice.get("token_ids") or [])


def first_token_seconds(server: Server, body: Body) -> float:
    start = time.perf_counter()
    [arrival] = token_times(server, {**body, "max_tokens": 1})
    return arrival - start


def throughput(server: Server, requests: int, tokens_each: int) -> float:
    """Tokens a second over concurrent text requests, from sending them to their last token."""

    def count_tokens(index: int) -> int:
        body = question(f"{index} of {requests}: tell me a story.", max_tokens=tokens_each)
        return len(list(token_times(server, uncached(body))))

    with ThreadPoolExecutor(requests) as pool:
        start = time.perf_counter()
        return sum(pool.map(count_tokens, range(requests))) / (time.perf_counter() - start)


def pauses_during(server: Server, media_request: Body) -> list[float]:
    """The seconds between a streaming answer's tokens, while another request's media is encoded."""
    times: list[float] = []
    is_answered = threading.Event()

    def listen() -> bool:
        """Returns whether the stream outlasted the other request."""
        for arrival in token_times(server, question("Tell me a long story.")):
            is_last = is_answered.is_set()
            times.append(arrival)
            if is_last:
                return True
        return False

    with ThreadPoolExecutor(1) as pool:
        listener = pool.submit(listen)
        try:
            wait_until(lambda: len(times) >= 16 or listener.done())
            before = len(times)
            reply = server.chat({**uncached(media_request), "max_tokens": 1})
        finally:
            is_answered.set()
        if not listener.result():
            sys.exit("the stream filled its context before the other request was answered")
    [media] = reply["stillframe"]["media"]
    if media["patches_encoded"] != media["patches"]:
        sys.exit("the media came from a cache, so nothing competed with the stream")
    return [later - earlier for earlier, later in itertools.pairwise(times[before - 1 :])]
