"""Scores models on the questions in quality/questions.toml, about the files of one folder."""

import argparse
import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks import BUILD
from benchmarks.common.bootstrap import Estimate, estimate_mean
from benchmarks.common.report import print_table, progress
from tests.support.server import Server, question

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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="holds the files that the questions name")
    add("--models", nargs="+", default=MODELS)
    add("--answers", type=Path, default=BUILD / "answers.jsonl", help="where to save every answer")


def prompts_of(questions: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The kind and the text of each prompt, and the pattern of a right answer."""
    for text, pattern in questions["open"]:
        yield "open", f"{text} Answer briefly.", pattern
    for truth in ("yes", "no"):
        for text in questions[truth]:
            yield truth, f"{text} Answer yes or no.", rf"^\W*{truth}\b"
    # Each choice is asked in both orders, so that always picking the first letter scores half.
    for text, right, wrong in questions.get("choice", []):
        for letter, (a, b) in (("A", (right, wrong)), ("B", (wrong, right))):
            prompt = f"{text}\nA. {a}\nB. {b}\nAnswer with the letter."
            yield "choice", prompt, rf"^\W*(answer: )?{letter}\b"


def ask_all(model: str, folder: Path) -> Iterator[Answer]:
    with Server(model, "--num-frames", FRAMES) as server:
        for file, questions in tomllib.loads(QUESTIONS.read_text()).items():
            progress(f"{model}: {file}")
            for kind, prompt, pattern in prompts_of(questions):
                reply = server.chat(question(folder / file, prompt, max_tokens=32))
                text = reply["choices"][0]["message"]["content"].strip()
                is_right = re.search(pattern, text, re.IGNORECASE) is not None
                yield Answer(model, file, kind, prompt, text, is_right)


def score(answers: Sequence[Answer]) -> str:
    return f"{sum(answer.is_right for answer in answers)} of {len(answers)}"


def lead(answers: Sequence[Answer], baseline: Sequence[Answer]) -> Estimate:
    by_file: dict[str, list[int]] = {}
    for ours, theirs in zip(answers, baseline, strict=True):
        by_file.setdefault(ours.file, []).append(ours.is_right - theirs.is_right)
    return estimate_mean(list(by_file.values()))


def run(arguments: argparse.Namespace) -> None:
    by_model = [list(ask_all(model, arguments.folder)) for model in arguments.models]
    lines = (json.dumps(asdict(answer)) + "\n" for answers in by_model for answer in answers)
    arguments.answers.parent.mkdir(parents=True, exist_ok=True)
    arguments.answers.write_text("".join(lines))
    rows = (
        [
            answers[0].model,
            *(score([answer for answer in answers if answer.kind == kind]) for kind in KINDS),
            score(answers),
            lead(answers, by_model[0]),
        ]
        for answers in by_model
    )
    print_table(["Model", *KINDS, "all", "Points above the first model (95% interval)"], rows)
