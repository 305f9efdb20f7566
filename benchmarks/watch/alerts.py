"""Whether the events are the right ones, on labelled clips."""

import argparse
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.common.report import GOAL_COLUMNS, print_table, progress
from benchmarks.watch.clips import CARS, Clips
from benchmarks.watch.running import Span, Watched, watch

LABELS = tomllib.loads(Path(__file__).with_name("labels.toml").read_text())
EDGE_SECONDS = 2


def count_matches(found: Sequence[Span], true: Sequence[Span]) -> int:
    """An event is right if both of its edges are near those of a true one, which counts once."""
    unmatched = list(true)
    for start, end in found:
        near = [s for s in unmatched if max(abs(s[0] - start), abs(s[1] - end)) <= EDGE_SECONDS]
        if near:
            unmatched.remove(near[0])
    return len(true) - len(unmatched)


def score(name: str, watched: Watched, labels: dict[str, Any]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for topic in labels["topics"]:
        true = [(start, end) for start, end in topic["events"]]
        first, *others = found = [watched.spans(wording) for wording in topic["wordings"]]
        for wording, spans in zip(topic["wordings"], found, strict=True):
            right = count_matches(spans, true)
            counts.update(true=len(true), found=len(spans), right=right)
            if not right == len(true) == len(spans):
                progress(f"{name}: {wording} gave {spans}, for {true}")
        for other in others:
            counts.update(pairs=max(len(first), len(other)), agreed=count_matches(other, first))
    for question in labels["absent"]:
        counts.update(chances=labels["movements"], false=len(spans := watched.spans(question)))
        if spans:
            progress(f"{name}: {question} gave {spans}, for none")
    return counts


def print_scores(clips: Clips, model: str, kind: str) -> Counter[str]:
    scores = {}
    for labels in LABELS[kind]:
        wordings = [wording for topic in labels["topics"] for wording in topic["wordings"]]
        for name in labels["clips"]:
            flags = labels.get("flags", [])
            watched = watch(clips[name], wordings + labels["absent"], "--model", model, *flags)
            row = " ".join(map(str, [name, *flags]))
            scores[row] = score(row, watched, labels)
    total = scores["All"] = sum(scores.values(), Counter())
    print(f"{model}: {kind.replace('_', ' ')}\n")
    print_table(
        ["Clip", "True events", "Found", "Right", "Wordings agree", "False, of absent things"],
        [
            (
                *(name, c["true"], c["found"], c["right"]),
                *(f"{c['agreed']} of {c['pairs']}", f"{c['false']} in {c['chances']} movements"),
            )
            for name, c in scores.items()
        ],
    )
    return total


def held_out(clips: Clips, arguments: argparse.Namespace) -> None:
    total = print_scores(clips, arguments.model, "held_out")
    false_in_20 = 20 * total["false"] / total["chances"]
    print_table(
        GOAL_COLUMNS,
        [
            ("Recall", f"{total['right'] / total['true']:.2f}", "0.9"),
            ("Precision", f"{total['right'] / max(total['found'], 1):.2f}", "0.9"),
            ("False events for 20 movements", f"{false_in_20:.2f}", "under 1"),
        ],
    )
    print_scores(clips, arguments.model, "relations")


def tuning(clips: Clips, arguments: argparse.Namespace) -> None:
    print_scores(clips, arguments.model, "tuning")


def red_car(clips: Clips, arguments: argparse.Namespace) -> None:
    question, loops = "Is there a red car?", 40
    [labels] = [each for each in LABELS["tuning"] if CARS in each["clips"]]
    [[[start, end]]] = [t["events"] for t in labels["topics"] if question in t["wordings"]]
    watched = watch(clips["cars-40-times"], [question], "--model", arguments.model)
    period = watched.summary["duration"] / loops
    found = watched.spans(question)
    right = count_matches(found, [(start + i * period, end + i * period) for i in range(loops)])
    print_table(
        GOAL_COLUMNS,
        [("Passes of the red car", right, loops), ("Other events", len(found) - right, 0)],
    )
