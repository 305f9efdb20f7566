"""The default model's speed in each build, timed at the client of a warm server."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks.common.client import (
    Body,
    file_part,
    first_token_seconds,
    frame_limit,
    pauses_during,
    throughput,
    token_times,
    uncached,
)
from benchmarks.common.inputs import QUESTION, drawn_clip, ffmpeg, require_frames
from benchmarks.common.measure import interleave
from benchmarks.common.report import Series, print_table, progress
from benchmarks.release.builds import COMPARISON_COLUMNS, Comparison, comparison_row
from tests.support import DEFAULT_MODEL
from tests.support.command import run_json
from tests.support.server import Server, media_part, question

CONCURRENT_REQUESTS = 8


class Figure(NamedTuple):
    title: str
    unit: str
    runs: int
    measure: Callable[[Server], float]


def cold_first_token(body: Body, server: Server) -> float:
    return first_token_seconds(server, uncached(body))


def generation_rate(body: Body, tokens: int, server: Server) -> float:
    """Tokens a second after the first, so the prompt's time does not count."""
    first, *later = token_times(server, {**body, "max_tokens": 1 + tokens})
    return len(later) / (later[-1] - first)


def longest_pause_ms(body: Body, server: Server) -> float:
    return 1000 * max(pauses_during(server, body))


def run(comparison: Comparison) -> None:
    clip = comparison.clip or drawn_clip()
    few, many, tokens = (2, 4, 8) if comparison.is_trial else (16, 64, 96)
    require_frames(clip, run_json("inspect", clip, "--num-frames", many), many)

    def video(frames: int, **fields: object) -> Body:
        return question(file_part(clip), QUESTION, **frame_limit(frames), **fields)

    still = ("-i", clip, "-frames:v", 1, "-s", "3840x2160")
    photo = ffmpeg(*still, output=comparison.scratch / "frame.jpg")
    tiling = {"do_image_splitting": not comparison.is_trial}
    image = question(media_part(photo), "What is this?", mm_processor_kwargs=tiling)

    def first_token(title: str, runs: int, body: Body) -> Figure:
        return Figure(f"First token: {title}", "s", runs, partial(cold_first_token, body))

    def pause(title: str, body: Body) -> Figure:
        title = f"Longest pause in a stream, beside {title}"
        return Figure(title, "ms", 2, partial(longest_pause_ms, body))

    figures = [
        first_token(f"{few} frames", 3, video(few)),
        first_token(f"{many} frames", 2, video(many)),
        first_token(f"{many} frames with reuse", 3, video(many, video_reuse=True)),
        first_token("a 4K image", 3, image),
        Figure(
            f"Generation after {few} frames",
            "tokens/s",
            5,
            partial(generation_rate, video(few), tokens),
        ),
        Figure(
            f"Throughput of {CONCURRENT_REQUESTS} concurrent requests",
            "tokens/s",
            3,
            partial(throughput, requests=CONCURRENT_REQUESTS, tokens_each=tokens),
        ),
        pause(f"a video of {few // 2} frames", video(few // 2)),
        pause("a 4K image", image),
    ]

    rows = []
    with comparison.servers(DEFAULT_MODEL, "--allowed-local-media-path", clip.parent) as servers:
        for server in servers.values():  # The first request also pages in the weights.
            server.chat(uncached(video(2, max_tokens=8)))
        for title, unit, runs, measure in figures:
            progress(title)
            trials = {name: partial(measure, server) for name, server in servers.items()}
            results = interleave(comparison.runs or runs, trials)
            rows.append(comparison_row(title, *(Series(n, unit, v) for n, v in results.items())))
    print(f"Speed on `{clip.name}`. A lower ratio is better for s and ms, a higher for tokens/s.\n")
    print_table(COMPARISON_COLUMNS, rows)
