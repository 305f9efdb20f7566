"""Whether the memory for frames and unpruned embeddings grows with the length of a clip.

That memory is measured from outside: the peak RSS of `stillframe ask`, less its KV cache, and less
the same for a question with no video. The server's own media memory gauge is shown beside it.
"""

import json
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common.client import file_part, frame_limit
from benchmarks.common.inputs import (
    QUESTION,
    default_model_folder,
    drawn_clip,
    ffmpeg,
    require_frames,
)
from benchmarks.common.measure import interleave, run_with_peak_memory
from benchmarks.common.report import Series, print_table, progress
from benchmarks.release.builds import Build, Comparison, ratio
from tests.support.server import question

# 640 frames are about 49,000 tokens, and the timestamps alone overflow the default model's context.
LONG_CONTEXT = {"max_position_embeddings": 65536}
# One narrow layer in each part makes that many tokens quick. What is measured keeps a real size:
# frames are 512x512, and embeddings are as wide as SmolVLM2-2.2B's.
ONE_LAYER = {"num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 64}
THIN_DECODER = {**ONE_LAYER, **LONG_CONTEXT, "num_key_value_heads": 1, "hidden_size": 2048}
THIN_VISION_ENCODER = {**ONE_LAYER, "hidden_size": 64}

MEDIA = "Frames and embeddings"
GAUGE = "Server's media gauge, at its peak"
GOALS = {MEDIA: "0.9 to 1.1"}


@dataclass(frozen=True)
class Case:
    title: str
    model: Path
    flags: Sequence[object]
    clips: dict[int, Path]  # By their number of frames.
    reads_gauge: bool


def altered_model(folder: Path, text: dict[str, Any], vision: dict[str, Any]) -> Path:
    """Links to the default model's files, with some of its config replaced."""
    folder.mkdir()
    for file in default_model_folder().iterdir():
        if file.name == "config.json":
            config = json.loads(file.read_text())
            config["text_config"] |= text
            config["vision_config"] |= vision
            (folder / file.name).write_text(json.dumps(config))
        else:
            (folder / file.name).symlink_to(file)
    return folder


def draw_clips(folder: Path, lengths: Sequence[int], is_still: bool) -> dict[int, Path]:
    """A frame a second of the bouncing ball, which either goes on or stops after 8 seconds."""
    name = "still" if is_still else "moving"
    once = ffmpeg("-i", drawn_clip(8), "-r", 1, "-frames:v", 8, output=folder / f"{name}.mp4")
    frozen = ("-i", once, "-vf", "tpad=stop=-1:stop_mode=clone", "-preset", "ultrafast")
    looped = ("-stream_loop", -1, "-i", once, "-c", "copy")
    source = frozen if is_still else looped
    return {
        frames: ffmpeg(*source, "-frames:v", frames, output=folder / f"{name}-{frames}.mp4")
        for frames in lengths
    }


def peak_gauge_bytes(build: Build, case: Case, frames: int) -> float:
    clip, peak = case.clips[frames], 0.0
    body = question(file_part(clip), QUESTION, max_tokens=1, **frame_limit(frames))
    flags = (*case.flags, "--num-frames", frames, "--allowed-local-media-path", clip.parent)
    with build.serve(case.model, *flags) as server, ThreadPoolExecutor(1) as pool:
        reply = pool.submit(server.chat, body)
        while not reply.done():
            peak = max(peak, server.metric("stillframe:media_memory_bytes"))
            time.sleep(0.01)
        require_frames(clip, reply.result()["stillframe"]["media"][0], frames)
    return peak


def measure(build: Build, case: Case) -> dict[int, dict[str, float]]:
    """Each figure in bytes, for each length of clip."""

    def ask(*arguments: object) -> tuple[Any, int]:
        flags = ("--model", case.model, *case.flags, "--max-tokens", 1, "--threads", build.threads)
        completion, peak = run_with_peak_memory("ask", *arguments, *flags, program=build.program)
        return completion["stillframe"], peak

    text_report, text_peak = ask(QUESTION)
    figures: dict[int, dict[str, float]] = {}
    for frames, clip in case.clips.items():
        report, peak = ask(clip, QUESTION, "--num-frames", frames)
        require_frames(clip, report["media"][0], frames)
        figures[frames] = {
            MEDIA: (peak - report["kv_bytes"]) - (text_peak - text_report["kv_bytes"]),
            "Peak RSS": peak,
            "Peak RSS less the KV cache": peak - report["kv_bytes"],
            "KV cache": report["kv_bytes"],
            "Peak RSS with no video": text_peak,
        }
        if case.reads_gauge:
            figures[frames][GAUGE] = peak_gauge_bytes(build, case, frames)
    return figures


def rows_of(comparison: Comparison, case: Case) -> Iterator[list[object]]:
    trials = {build.name: partial(measure, build, case) for build in comparison.builds}
    results = interleave(comparison.runs or 1, trials)
    for figure in results[comparison.builds[0].name][0][min(case.clips)]:
        row: list[object] = [figure]
        for name, runs in results.items():
            short, long = (
                Series(name, "MB", [run[frames][figure] / 1e6 for run in runs])
                for frames in case.clips
            )
            row += [short, long, ratio(long, short)]
        yield [*row, GOALS.get(figure, "")]


def run(comparison: Comparison) -> None:
    folder, lengths = comparison.scratch, (4, 16) if comparison.is_trial else (64, 640)
    thin = altered_model(folder / "thin", THIN_DECODER, THIN_VISION_ENCODER)
    real = altered_model(folder / "real", LONG_CONTEXT, {})
    moving, still = (draw_clips(folder, lengths, is_still) for is_still in (False, True))
    dummy, reuse = ("--load-format", "dummy"), ("--video-reuse",)
    cases = [
        Case("a one-layer model, no pruner", thin, dummy, moving, reads_gauge=True),
        Case("a one-layer model with reuse", thin, dummy + reuse, moving, reads_gauge=True),
        Case("the default model with reuse, a still clip", real, reuse, still, reads_gauge=False),
    ]
    few, many = lengths
    columns = [
        column
        for build in comparison.builds
        for column in (f"{build.name.capitalize()}: {few} frames", f"{many} frames", "Growth")
    ]
    for case in cases:
        progress(case.title)
        rows = list(rows_of(comparison, case))
        print(f"Memory by the clip's length: {case.title}\n")
        print_table(["", *columns, "Goal"], rows)
