"""What a JSON schema costs, what speculation saves, and what reuse saves on runs of images."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common.arguments import add_clip, positive_int
from benchmarks.common.client import Body, first_token_seconds, frame_limit, uncached
from benchmarks.common.inputs import QUESTION, drawn_clip, ffmpeg
from benchmarks.common.measure import interleave, processor_name, timed
from benchmarks.common.report import TIMES, Series, number, print_table, progress
from tests.support import DEFAULT_MODEL
from tests.support.server import CHAT, Server, media_part, question

TOKENS = 200
FRAMES = 10

EVENT = {
    "what": {"type": "string", "maxLength": 60},
    "subject": {"enum": ["person", "animal", "vehicle"]},
    "second": {"type": "integer", "minimum": 0, "maximum": 600},
    "confidence": {"type": "number", "minimum": 0, "maximum": 1},
    "alarm": {"type": "boolean"},
}
# It asks for more events than fit, so that every answer has the same length.
SCHEMA = {"type": "array", "minItems": 50, "items": {"properties": EVENT, "required": list(EVENT)}}
# This names every field, so that the schema is not added, and both prompts are the same.
PROMPT = f"List the events of a day in JSON, with {', '.join(EVENT)}."

SCENE = {
    "main_subject": {"type": "string", "maxLength": 30},
    "location": {"enum": ["indoors", "outdoors"]},
    "time_of_day": {"enum": ["day", "night"]},
    "person_visible": {"type": "boolean"},
    "number_of_people": {"type": "integer", "minimum": 0, "maximum": 20},
    "needs_attention": {"type": "boolean"},
}
QUOTED = (
    "The camera at the loading dock saw a white van arrive at nine, a driver carry two boxes to "
    "the side door, and the van leave again six minutes later."
)

CHAIN = "".join(f"r{i} ::= r{i + 1} r{i + 1}\n" for i in range(40))
MANY_KEYS = {f"key{i}": {"type": "string"} for i in range(500)}
TOO_MUCH: dict[str, dict[str, Any]] = {
    "A schema of over 128 KiB": {"json": {"enum": [str(i) for i in range(20_000)]}},
    "200 to 300 of 500 properties": {
        "json": {"properties": MANY_KEYS, "minProperties": 200, "maxProperties": 300}
    },
    "A regular expression with 24,000 optional letters": {"regex": "(a?){120}" * 200},
    "A grammar with 2^40 ways to begin": {"grammar": f"root ::= r0\n{CHAIN}r40 ::= [a-z]?"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_clip(parser, "a fixed camera's video, of 20 s or more")
    parser.add_argument("--runs", type=positive_int, default=9)
    parser.add_argument("--only", choices=["schema", "speculation", "images", "limits"])
    parser.add_argument("--start", type=float, default=5, help="the time of the first frame")


def tokens_per_second(server: Server, body: Body, requests: int) -> float:
    """Summed over concurrent requests, each from its first token to its last."""

    def speed(seed: int) -> float:
        reply = server.chat({**body, "max_tokens": TOKENS, "ignore_eos": True, "seed": seed})
        if reply["usage"]["completion_tokens"] != TOKENS:
            sys.exit("an answer ended early, so the speeds cannot be compared")
        return float(1000 * (TOKENS - 1) / reply["stillframe"]["timings_ms"]["generation"])

    with ThreadPoolExecutor(requests) as pool:
        return sum(pool.map(speed, range(requests)))


def compare(
    name: str, unit: str, runs: int, without: Callable[[], float], with_it: Callable[[], float]
) -> tuple[str, Series, Series, float]:
    """The last item is the median ratio of a run with it to the run beside it without."""
    before, after = interleave(
        runs, {f"{name}, without": without, f"{name}, with": with_it}
    ).values()
    ratio = statistics.median(new / old for old, new in zip(before, after, strict=True))
    return name, Series(name, unit, before), Series(name, unit, after), ratio


def schema_cost(server: Server, runs: int) -> None:
    rows = []
    for name, temperature, requests in [("Greedy", 0, 1), ("Sampled", 1, 1), ("8 at once", 1, 8)]:
        free = question(PROMPT, temperature=temperature)
        bodies = free, free | {"structured_outputs": {"json": SCHEMA}}
        trials = (partial(tokens_per_second, server, body, requests) for body in bodies)
        *row, ratio = compare(name, "tokens/s", runs, *trials)
        rows.append([*row, f"{100 * (1 - ratio):.1f}%"])
    print_table(["Generation", "Free", "With a schema", "Cost"], rows)


def speculation(without: Server, clip: Path, runs: int) -> None:
    """Stops if any answer differs from the others to its question."""
    scene = {"json": {"properties": SCENE, "required": list(SCENE)}}
    about_clip = partial(question, clip, max_tokens=100, **frame_limit(16))
    bodies = {
        "JSON with six keys": about_clip("Describe the scene.", structured_outputs=scene),
        "A description": about_clip("Describe the video in detail."),
        "A quotation": question(f"Repeat this sentence exactly: {QUOTED}", max_tokens=100),
    }
    rows = []
    with Server() as server:
        for name, body in bodies.items():
            answers: set[str] = set()
            for each in (without, server):
                each.chat(body)  # So that all the runs find the prompt in the caches.

            def speed(of: Server, body: Body = body, answers: set[str] = answers) -> float:
                reply = of.chat(body)
                answers.add(reply["choices"][0]["message"]["content"])
                seconds = reply["stillframe"]["timings_ms"]["generation"] / 1000
                return float((reply["usage"]["completion_tokens"] - 1) / seconds)

            trials = (partial(speed, each) for each in (without, server))
            *row, ratio = compare(name, "tokens/s", runs, *trials)
            progress(f"{name}: {answers}")
            if len(answers) > 1:
                sys.exit(f"{name}: speculation changed the answer")
            rows.append([*row, f"{number(ratio)}{TIMES}"])
    print_table(["Generation", "Without speculation", "With it", "Speed-up"], rows)


def image_runs(server: Server, clip: Path, start: float, runs: int) -> None:
    rows = []
    for name, detail, every in [
        ("1 s apart, detail low", "low", 1),
        ("1 s apart", "auto", 1),
        ("Over the whole clip, detail low", "low", None),
    ]:
        parts = frames_of(clip, start if every else 0, every or duration_of(server, clip) / FRAMES)
        for part in parts:
            part["image_url"]["detail"] = detail

        def first_token(reuse: bool, parts: list[Any] = parts) -> float:
            return first_token_seconds(
                server, uncached(question(*parts, QUESTION, video_reuse=reuse))
            )

        *row, ratio = compare(
            name, "s", runs, partial(first_token, False), partial(first_token, True)
        )
        rows.append([*row, f"{number(1 / ratio)}{TIMES}"])
    print_table([f"First token, {FRAMES} images", "Separate", "With reuse", "Speed-up"], rows)


def duration_of(server: Server, clip: Path) -> float:
    body = question(clip, QUESTION, max_tokens=1, media_io_kwargs={"video": {"num_frames": 1}})
    return float(server.chat(body)["stillframe"]["media"][0]["duration"])


def frames_of(clip: Path, start: float, every: float) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        sampling = ("-vf", f"fps={1 / every}", "-frames:v", FRAMES, "-q:v", 3)
        ffmpeg("-ss", start, "-i", clip, *sampling, output=Path(folder) / "%02d.jpg")
        parts = [media_part(file) for file in sorted(Path(folder).iterdir())]
    if len(parts) < FRAMES:
        sys.exit(f"{clip}: gives only {len(parts)} frames")
    return parts


def limits(server: Server) -> None:
    rows = []
    for name, form in TOO_MUCH.items():
        body = question("Go.", structured_outputs=form)
        seconds, (status, reply) = timed(server.call, CHAT, body)
        if status != 400 or "limit" not in reply["error"]["message"]:
            sys.exit(f"{name}: was not refused for a limit: {reply}")
        rows.append([name, f"{seconds:.2f} s"])
    print_table(["Past a limit", "Refused after"], rows)


def run(arguments: argparse.Namespace) -> None:
    print(processor_name(), end="\n\n")
    with Server(DEFAULT_MODEL, "--no-speculative-decoding") as server:
        if arguments.only in (None, "schema"):
            schema_cost(server, arguments.runs)
        if arguments.only in (None, "speculation"):
            speculation(server, arguments.clip or drawn_clip(), arguments.runs)
        if arguments.only in (None, "images"):
            runs = max(arguments.runs // 3, 1)  # These take longer, and vary less.
            image_runs(server, arguments.clip or drawn_clip(), arguments.start, runs)
        if arguments.only in (None, "limits"):
            limits(server)
