"""Times what a server adds: reuse of a video, streams beside heavy work, and batching."""

import argparse
import itertools
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import DEFAULT_MODEL
from harness.server import Server, question, wait_until

REUSE_TARGET = 20
PAUSE_TARGET_MS = 250
BATCHING_TARGET = 3
STREAMS = 8
STREAM_TOKENS = 128


def judge(finding: str, met: bool) -> bool:
    print(f"{finding}: {'met' if met else 'MISSED'}", flush=True)
    return met


def arrivals(server: Server, body: Mapping[str, Any]) -> Iterator[float]:
    """When each token reaches the client. Its id makes it show even if it is half a character."""
    for chunk in server.stream({**body, "return_token_ids": True, "ignore_eos": True}):
        now = time.perf_counter()
        for choice in chunk["choices"]:
            yield from (now for _ in choice.get("token_ids") or [])


def first_token(server: Server, body: Mapping[str, Any]) -> float:
    start = time.perf_counter()
    [arrival] = arrivals(server, {**body, "max_tokens": 1})
    return arrival - start


def second_question(server: Server, clip: Path, frames: int) -> bool:
    first = first_token(server, question(clip, "What happens?"))
    second = first_token(server, question(clip, "Which colours are there?"))
    [video] = server.chat(question(clip, "Why?", max_tokens=1))["stillframe"]["media"]
    if len(video["times"]) != frames:
        sys.exit(f"{clip}: gives {len(video['times'])} frames, not {frames}")
    return judge(
        f"First token on {frames} frames: {first:.2f} s, and {second:.3f} s for a second question; "
        f"{first / second:.1f} times sooner; target {REUSE_TARGET}",
        first / second >= REUSE_TARGET,
    )


def longest_pause(server: Server, clip: Path) -> bool:
    times: list[float] = []
    is_answered = threading.Event()

    def listen() -> bool:
        """Whether the stream outlasted the other request."""
        for arrival in arrivals(server, question("Tell me a long story.")):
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
            reply = server.chat(question(clip, "What happens?", max_tokens=1, cache_salt="cold"))
        finally:
            is_answered.set()
        if not listener.result():
            sys.exit("the stream filled its context before the video was answered")
    [video] = reply["stillframe"]["media"]
    if video["patches_encoded"] != video["patches"]:
        sys.exit("the video came from a cache")

    pauses = [1000 * (b - a) for a, b in itertools.pairwise(times[before - 1 :])]
    longest = max(pauses)
    return judge(
        f"Longest of {len(pauses)} pauses in the {sum(pauses) / 1000:.1f} s that a video took: "
        f"{longest:.0f} ms, {longest / PAUSE_TARGET_MS:.2f} of the {PAUSE_TARGET_MS} allowed",
        longest <= PAUSE_TARGET_MS,
    )


def tokens_a_second(server: Server, streams: int) -> float:
    """From the first request to the last token, prompts included."""

    def count(index: int) -> int:
        text = f"{index} of {streams}: tell me a story."
        return len(list(arrivals(server, question(text, max_tokens=STREAM_TOKENS))))

    with ThreadPoolExecutor(streams) as pool:
        start = time.perf_counter()
        return sum(pool.map(count, range(streams))) / (time.perf_counter() - start)


def batching(server: Server) -> bool:
    one, many = tokens_a_second(server, 1), tokens_a_second(server, STREAMS)
    return judge(
        f"Tokens a second: {one:.0f} in one stream, and {many:.0f} in {STREAMS}; "
        f"{many / one:.2f} times as many; target {BATCHING_TARGET}",
        many / one >= BATCHING_TARGET,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--frames", type=int, default=16, help="the targets are for 16")
    arguments = parser.parse_args()
    with Server(DEFAULT_MODEL, "--num-frames", arguments.frames) as server:
        # Paging the weights in would flatter every ratio.
        few_frames = {"video": {"num_frames": 1}}
        server.chat(
            question(arguments.clip, max_tokens=8, cache_salt="warm-up", media_io_kwargs=few_frames)
        )
        results = [
            second_question(server, arguments.clip, arguments.frames),
            batching(server),
            longest_pause(server, arguments.clip),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
