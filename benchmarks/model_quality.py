"""Scores models on the questions in quality/questions.toml, about the files of one folder."""

import argparse
import json
import random
import re
import statistics
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from harness.server import Server, question

QUESTIONS = Path(__file__).parent / "quality" / "questions.toml"
MODELS = [f"HuggingFaceTB/SmolVLM2-{size}-Video-Instruct" for size in ("256M", "500M")]
FRAMES = 16
KINDS = ("open", "yes", "no", "choice")


@dataclass(frozen=True)
class Answer:
    model: str
    file: str
    kind: str
    prompt: str
    text: str
    is_right: bool


def prompts_of(questions: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The kind and the text of each prompt, and the pattern of a right answer."""
    for text, pattern in questions["open"]:
        yield "open", f"{text} Answer briefly.", pattern
    for truth in ("yes", "no"):
        for text in questions[truth]:
            yield truth, f"{text} Answer yes or no.", rf"^\W*{truth}\b"
    # In both orders, so that a model that always takes the first letter scores half.
    for text, right, wrong in questions.get("choice", []):
        for letter, (a, b) in (("A", (right, wrong)), ("B", (wrong, right))):
            prompt = f"{text}\nA. {a}\nB. {b}\nAnswer with the letter."
            yield "choice", prompt, rf"^\W*(answer: )?{letter}\b"


def ask_all(model: str, folder: Path) -> Iterator[Answer]:
    with Server(model, "--num-frames", FRAMES) as server:
        for file, questions in tomllib.loads(QUESTIONS.read_text()).items():
            for kind, prompt, pattern in prompts_of(questions):
                reply = server.chat(question(folder / file, prompt, max_tokens=32))
                text = reply["choices"][0]["message"]["content"].strip()
                is_right = re.search(pattern, text, re.IGNORECASE) is not None
                yield Answer(model, file, kind, prompt, text, is_right)


def score(answers: Sequence[Answer]) -> str:
    return f"{sum(answer.is_right for answer in answers)} of {len(answers)}"


def lead(answers: Sequence[Answer], baseline: Sequence[Answer]) -> str:
    """In points. The interval resamples whole files, whose questions are not independent."""
    by_file: dict[str, list[int]] = {}
    for ours, theirs in zip(answers, baseline, strict=True):
        by_file.setdefault(ours.file, []).append(ours.is_right - theirs.is_right)
    files = list(by_file.values())

    def points(sample: list[list[int]]) -> float:
        return 100 * sum(map(sum, sample)) / sum(map(len, sample))

    rng = random.Random(0)
    cuts = statistics.quantiles(
        (points(rng.choices(files, k=len(files))) for _ in range(2000)), n=40
    )
    return f"{points(files):+.1f} ({cuts[0]:+.1f} to {cuts[-1]:+.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--answers", type=Path, help="gets every answer, as JSON Lines")
    arguments = parser.parse_args()

    runs = [list(ask_all(model, arguments.folder)) for model in arguments.models]
    if arguments.answers:
        lines = (json.dumps(asdict(answer)) + "\n" for run in runs for answer in run)
        arguments.answers.write_text("".join(lines))
    print(f"| Model | {' | '.join(KINDS)} | all | Lead over the first, with its 95% interval |")
    for run in runs:
        scores = [score([answer for answer in run if answer.kind == kind]) for kind in KINDS]
        print(f"| {run[0].model} | {' | '.join(scores)} | {score(run)} | {lead(run, runs[0])} |")


if __name__ == "__main__":
    main()
