"""Scores reuse, each pruner and three controls on events drawn onto clips from fixed cameras."""

import argparse
import dataclasses
import json
import random
import sys
from pathlib import Path

from quality.events import STYLES, draw_video, read_windows
from quality.report import report
from quality.trials import FULL, Engine, Result, Trial

WINDOWS_PER_CLIP = 2
# Reuse is within a few points of the full model, and the controls are far off, so they need fewer
# questions. In 72 videos, every style meets every window of three clips.
VIDEOS = 480
VIDEOS_FOR_CONTROLS = 144
VIDEOS_FOR_PRUNERS = 72


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--videos", type=int, default=VIDEOS, help="each has two questions")
    parser.add_argument("--thresholds", type=float, nargs="*", help="compare just these, to tune")
    parser.add_argument("--results", type=Path, help="keeps each answer, and resumes from them")
    parser.add_argument("--plot", type=Path)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    saved = arguments.results
    lines = saved.read_text().splitlines() if saved and saved.exists() else []
    results = [Result(**json.loads(line)) for line in lines]
    done = {result.video for result in results}

    windows = [
        (clip.name, w) for clip in arguments.clips for w in read_windows(clip, WINDOWS_PER_CLIP)
    ]
    styles = [name for name, style in STYLES.items() for _ in range(style.share)]
    engine = Engine()
    for number in range(arguments.videos):
        if number in done:
            continue
        # Each round has every style, and moves them on to other windows.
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
        print(f"{number + 1} of {arguments.videos} videos", file=sys.stderr)
    sys.exit(0 if report(results, arguments.plot) else 1)


if __name__ == "__main__":
    main()
