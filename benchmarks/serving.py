"""Times the server at its client: cached video, continuous batching and pauses in a stream."""

import argparse

from benchmarks.common.arguments import add_clip, positive_int
from benchmarks.common.client import first_token_seconds, frame_limit, pauses_during, throughput
from benchmarks.common.inputs import QUESTION, drawn_clip, require_frames
from benchmarks.common.report import GOAL_COLUMNS, TIMES, number, print_table
from tests.support import DEFAULT_MODEL
from tests.support.server import Server, question

STREAMS = 8
STREAM_TOKENS = 128


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_clip(parser, "a video")
    parser.add_argument("--frames", type=positive_int, default=16, help="the goals are for 16")


def run(arguments: argparse.Namespace) -> None:
    clip, frames = arguments.clip or drawn_clip(), arguments.frames
    with Server(DEFAULT_MODEL, "--num-frames", frames, "--no-speculative-decoding") as server:
        # The first request also pages in the weights, which would flatter every ratio.
        server.chat(question(clip, max_tokens=8, cache_salt="warm-up", **frame_limit(1)))
        first = first_token_seconds(server, question(clip, QUESTION))
        second = first_token_seconds(server, question(clip, "Which colours are there?"))
        [video] = server.chat(question(clip, "Why?", max_tokens=1))["stillframe"]["media"]
        require_frames(clip, video, frames)
        one, many = (throughput(server, streams, STREAM_TOKENS) for streams in (1, STREAMS))
        pauses = pauses_during(server, question(clip, QUESTION))

    rows = [
        (
            f"First token on {frames} frames, and for a second question about them",
            f"{number(first)} s and {number(second)} s: {number(first / second)}{TIMES} sooner",
            f"20{TIMES}",
        ),
        (
            f"Tokens a second in one stream, and in {STREAMS}",
            f"{number(one)} and {number(many)}: {number(many / one)}{TIMES} as many",
            f"3{TIMES}",
        ),
        (
            "Longest pause in a stream while that video is encoded and prefilled",
            f"{number(1000 * max(pauses))} ms. The video takes {number(sum(pauses))} s",
            "under 250 ms",
        ),
    ]
    print_table(GOAL_COLUMNS, rows)
