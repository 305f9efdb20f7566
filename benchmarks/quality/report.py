"""Scores, intervals, the verdict and the plot."""

import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from quality.events import BELOW_THRESHOLD
from quality.trials import FEWER, FULL, RANDOM, REPEATED, REUSE, Result

TOLERANCE = 2  # Points of accuracy that reuse may lose.
QUESTIONS_NEEDED = 200

Key = TypeVar("Key")


@dataclass(frozen=True)
class Estimate:
    """In points, with a 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1f} ({self.low:.1f} to {self.high:.1f})"


def grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def estimate(results: Sequence[Result], score: Callable[[Result], float]) -> Estimate:
    """Resamples whole videos, since the questions about one are not independent."""
    videos = [[100 * score(r) for r in own] for own in grouped(results, lambda r: r.video).values()]

    def mean(sample: list[list[float]]) -> float:
        return sum(map(sum, sample)) / sum(map(len, sample))

    rng = random.Random(0)
    cuts = statistics.quantiles(
        (mean(rng.choices(videos, k=len(videos))) for _ in range(2000)), n=40
    )
    return Estimate(mean(videos), cuts[0], cuts[-1])


def accuracy(results: Sequence[Result]) -> Estimate:
    return estimate(results, lambda r: r.correct)


def gain(results: Sequence[Result], baseline: Iterable[Result]) -> Estimate:
    """Of one setting over another, on the questions that both were asked."""
    correct = {(r.video, r.task): r.correct for r in baseline}
    shared = [r for r in results if (r.video, r.task) in correct]
    return estimate(shared, lambda r: r.correct - correct[r.video, r.task])


def report_tasks(results: Sequence[Result]) -> set[str]:
    """Returns those that the full model can do: mostly right, and clearly above chance."""
    feasible = set()
    print(f"{'task':22} {'questions':>9}  {FULL:22} other settings")
    for task, own in sorted(grouped(results, lambda r: r.task).items()):
        settings = grouped(own, lambda r: r.setting)
        full = accuracy(settings[FULL])
        if full.value >= 50 and full.low > 100 * own[0].chance and BELOW_THRESHOLD not in task:
            feasible.add(task)
        others = [
            f"{s} {accuracy(rs).value:.0f}"
            for s, rs in settings.items()
            if s.startswith(REUSE) and "," not in s
        ]
        note = "" if task in feasible else "  (left out)"
        print(f"{task:22} {len(settings[FULL]):9}  {full!s:22} {', '.join(others)}{note}")
    return feasible


@dataclass(frozen=True)
class Score:
    questions: int
    accuracy: Estimate
    gain: Estimate  # Over the full model, on the same questions.
    time: float  # As a share of the full model's, on the same videos.


def score_settings(settings: dict[str, list[Result]]) -> dict[str, Score]:
    full_seconds = {r.video: r.seconds for r in settings[FULL]}
    return {
        setting: Score(
            len(own),
            accuracy(own),
            gain(own, settings[FULL]),
            sum(r.seconds for r in own) / sum(full_seconds[r.video] for r in own),
        )
        for setting, own in settings.items()
    }


def report(results: Sequence[Result], plot_file: Path | None) -> bool:
    """Returns whether the targets are met."""
    feasible = report_tasks(results)
    settings = grouped((r for r in results if r.task in feasible), lambda r: r.setting)
    scores = score_settings(settings)
    print(f"\n{'setting':20} {'questions':>9}  {'accuracy':22} {'against the full model':26} time")
    for setting, score in scores.items():
        print(
            f"{setting:20} {score.questions:9}  {score.accuracy!s:22} {score.gain!s:26}"
            f" {score.time:.2f}"
        )
    if plot_file:
        plot(scores, plot_file)
    if REUSE not in scores:
        return True

    leads = {s: gain(settings[REUSE], own) for s, own in settings.items() if s not in (FULL, REUSE)}
    print("\nThe lead of reuse, on the same questions")
    for setting, lead in leads.items():
        print(f"{setting:20} {lead}")

    checks = {
        f"within {TOLERANCE} points of the full model": scores[REUSE].gain.value >= -TOLERANCE
    }
    for control in (FEWER, REPEATED):
        checks[f"above {control}"] = leads[control].value > 0
    questions = min(scores[setting].questions for setting in (REUSE, FEWER, REPEATED))
    checks[f"each on at least {QUESTIONS_NEEDED} questions"] = questions >= QUESTIONS_NEEDED
    print()
    for check, met in checks.items():
        print(f"{check}: {'met' if met else 'MISSED'}")
    return all(checks.values())


def plot(scores: dict[str, Score], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    markers = iter("os^vDPX<>ph*d")
    for setting, score in scores.items():
        is_control = setting in (FEWER, REPEATED, RANDOM)
        colour = (
            "black"
            if setting == FULL
            else "grey"
            if is_control
            else "tab:blue"
            if setting.startswith(REUSE)
            else "tab:orange"
        )
        points = score.gain
        spread = [[points.value - points.low], [points.high - points.value]]
        axes.errorbar(
            score.time,
            points.value,
            spread,
            fmt=next(markers),
            color=colour,
            label=setting,
            elinewidth=0.8,
        )
    axes.set(xlim=(0, 1.05), xlabel="Time to the first token, as a share of the full model's")
    axes.set(ylabel="Accuracy against the full model, in points")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(file, dpi=130)
