"""The tables of scores, and the plot of accuracy against time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.common.bootstrap import Estimate, estimate_mean
from benchmarks.common.report import GOAL_COLUMNS, print_table
from benchmarks.quality.events import BELOW_THRESHOLD
from benchmarks.quality.trials import FEWER, FULL, RANDOM, REPEATED, REUSE, Result

TOLERANCE = 2  # Points of accuracy that reuse may lose.
QUESTIONS_NEEDED = 200

Key = TypeVar("Key")


def grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def estimate(results: Sequence[Result], score: Callable[[Result], float]) -> Estimate:
    videos = grouped(results, lambda r: r.video).values()
    return estimate_mean([[score(result) for result in video] for video in videos])


def accuracy(results: Sequence[Result]) -> Estimate:
    return estimate(results, lambda r: r.correct)


def gain(results: Sequence[Result], baseline: Iterable[Result]) -> Estimate:
    """The accuracy of one setting less that of another, on the questions that both were asked."""
    correct = {(r.video, r.task): r.correct for r in baseline}
    shared = [r for r in results if (r.video, r.task) in correct]
    return estimate(shared, lambda r: r.correct - correct[r.video, r.task])


def report_tasks(results: Sequence[Result]) -> set[str]:
    """Returns the tasks that the full model can do: mostly right, and clearly above chance."""
    feasible, rows = set(), []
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
        name = task if task in feasible else f"{task} (left out)"
        rows.append((name, len(settings[FULL]), full, ", ".join(others)))
    print_table(["Task", "Questions", "Accuracy of the full model", "With reuse"], rows)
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


def report(results: Sequence[Result], plot_file: Path) -> list[str]:
    """Prints the tables, and returns a line for each goal that reuse falls short of."""
    feasible = report_tasks(results)
    settings = grouped((r for r in results if r.task in feasible), lambda r: r.setting)
    if not settings:
        return ["The full model can do none of the tasks, so there is nothing to compare"]
    scores = score_settings(settings)
    print_table(
        ["Setting", "Questions", "Accuracy", "Against the full model", "Share of its time"],
        ((name, s.questions, s.accuracy, s.gain, f"{s.time:.2f}") for name, s in scores.items()),
    )
    plot(scores, plot_file)
    if REUSE not in scores:
        return []

    leads = {name: gain(settings[REUSE], own) for name, own in settings.items() if name != REUSE}
    questions = min(scores[setting].questions for setting in (REUSE, FEWER, REPEATED))
    goals = {FULL: f"-{TOLERANCE} or more", FEWER: "above 0", REPEATED: "above 0"}
    rows = [(f"Reuse's lead over {name}", leads[name], goals.get(name, "")) for name in leads]
    count = ("Questions behind the leads with a goal", questions, f"{QUESTIONS_NEEDED} or more")
    print_table(GOAL_COLUMNS, [*rows, count])

    failures = [
        f"Reuse does not beat {name}" for name in (FEWER, REPEATED) if leads[name].value <= 0
    ]
    if leads[FULL].value < -TOLERANCE:
        failures.append(f"Reuse is more than {TOLERANCE} points below the full model")
    if questions < QUESTIONS_NEEDED:
        failures.append(f"{questions} questions are too few to tell")
    return failures


def colour_of(setting: str) -> str:
    if setting == FULL:
        return "black"
    if setting in (FEWER, REPEATED, RANDOM):
        return "grey"
    return "tab:blue" if setting.startswith(REUSE) else "tab:orange"


def plot(scores: dict[str, Score], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    markers = iter("os^vDPX<>ph*d")
    for setting, score in scores.items():
        points = score.gain
        spread = [[points.value - points.low], [points.high - points.value]]
        axes.errorbar(
            score.time,
            points.value,
            spread,
            fmt=next(markers),
            color=colour_of(setting),
            label=setting,
            elinewidth=0.8,
        )
    axes.set(xlim=(0, 1.05), xlabel="Time to the first token, as a share of the full model's")
    axes.set(ylabel="Accuracy against the full model, in points")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=130)
