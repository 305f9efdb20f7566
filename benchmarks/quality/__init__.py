"""Scores reuse, each pruner and three controls on events drawn onto clips from fixed cameras.

Exits with 1 if reuse answers worse than its goals allow, or too few questions were asked to tell.
"""

import argparse
import dataclasses
import json
import random
import sys
from pathlib import Path

from benchmarks import BUILD
from benchmarks.common.arguments import add_files, positive_int
from benchmarks.common.inputs import drawn_clip
from benchmarks.common.report import progress
from benchmarks.quality.events import STYLES, draw_video, read_windows
from benchmarks.quality.report import report
from benchmarks.quality.trials import FULL, Engine, Result, Trial

WINDOWS_PER_CLIP = 2
# Reuse scores within a few points of the full model, so it needs many questions to tell them apart.
# The controls score far lower, and need fewer. In 72 videos, every style is drawn onto every window
# of three clips.
VIDEOS = 480
VIDEOS_FOR_CONTROLS = 144
VIDEOS_FOR_PRUNERS = 72


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, "videos from fixed cameras")
    add = parser.add_argument
    add("--videos", type=positive_int, default=VIDEOS, help="how many to draw; two questions each")
    add("--thresholds", type=float, nargs="*", help="compare only these thresholds of reuse")
    add("--results", type=Path, help="a file that keeps each answer, to resume from")
    add("--plot", type=Path, default=BUILD / "quality.png")


def run(arguments: argparse.Namespace) -> None:
    saved = arguments.results
    lines = saved.read_text().splitlines() if saved and saved.exists() else []
    results = [Result(**json.loads(line)) for line in lines]
    done = {result.video for result in results}

    clips = arguments.files or [drawn_clip()]
    windows = [(clip.name, w) for clip in clips for w in read_windows(clip, WINDOWS_PER_CLIP)]
    styles = [name for name, style in STYLES.items() for _ in range(style.share)]
    engine = Engine()
    for number in range(arguments.videos):
        if number in done:
            continue
        # Each round draws every style, each onto a different window than in the round before.
        turn, place = divmod(number, len(styles))
        style = styles[place]
        clip, window = windows[(turn + place) % len(windows)]
        trial = Trial(engine, number, clip, draw_video(window, style, random.Random(number)))
        trial.run(FULL)
        if arguments.thresholds is None:
            cost = trial.run_reuse()
            if number < VIDEOS_FOR_CONTROLS:
                trial.run_controls(cost)
            if number < VIDEOS_FOR_PRUNERS:
                trial.run_pruners(cost)
        for threshold in arguments.thresholds or []:
            trial.run_reuse_at(threshold)
        results += trial.results
        if saved:
            with saved.open("a") as file:
                file.writelines(json.dumps(dataclasses.asdict(r)) + "\n" for r in trial.results)
        progress(f"{number + 1} of {arguments.videos} videos")
    if failures := report(results, arguments.plot):
        sys.exit("\n".join(failures))
