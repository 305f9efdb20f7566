"""The comparisons, each with its target."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from comparison.arithmetic import Shapes, Work
from comparison.ours import QUESTION, Answer, Stillframe, stillframe
from comparison.results import Check, Finding, Results, Series, Stage
from harness.command import BIN_FOLDER, PROGRAM, run_json
from peers.install import PEERS
from peers.process import Peer
from peers.worker import Prompt

FIRST_TOKEN_TARGET = 3.5
GENERATION_TARGET = 1.5
QWEN_TARGET = 3
GEMMA_TARGET = 2.5
BANDWIDTH_TARGET_PERCENT = 75
THREADS_TARGET = 1.8
REUSE_TARGET = 8
MEMORY_TARGET_MB = 900
START_TARGET_SECONDS = 2

STREAMS = (1, 8)
OURS = "Stillframe"
TIMES = "\N{MULTIPLICATION SIGN}"

T = TypeVar("T")


@dataclass(frozen=True)
class Sizes:
    """The targets are for the defaults."""

    frames: int = 16
    many_frames: int = 64
    steps: int = 128
    qwen_steps: int = 64
    is_qwen_tiny: bool = False


@dataclass
class Bench:
    """What the sections share. A peer of the default model is loaded once, when first needed."""

    clip: Path
    model: Path
    threads: int
    peer_names: Sequence[str]
    sizes: Sizes
    results: Results
    scratch: Path
    loaded: ExitStack = field(default_factory=ExitStack)
    peers: dict[str, Peer] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)

    def peer(self, name: str) -> Peer:
        if name not in self.peers:
            self.peers[name] = self.loaded.enter_context(
                Peer(PEERS[name](self.model), self.threads)
            )
        return self.peers[name]

    def warm_peer(self, name: str, ours: Stillframe) -> Peer:
        if name not in self.settings:
            progress(f"{name}: loading, and choosing its fastest settings")
            prompt = ours.prompt(1, self.scratch)
            self.settings[name] = self.peer(name).call("warm_up", prompt)
        return self.peer(name)

    def unload_peers(self) -> None:
        self.loaded.close()
        self.peers.clear()
        self.settings.clear()


class Limits:
    """The machine's best, over every moment at which it was measured."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.rates: dict[str, float] = {}
        self.measure()

    def measure(self) -> None:
        output = subprocess.check_output([BIN_FOLDER / "machine_limits", str(self.threads)])
        for name, limit in json.loads(output).items():
            self.rates[name] = max(self.rates.get(name, 0), limit["rate"])

    def stage(self, name: str, work: Work, seconds: float, limit: str = "int8") -> Stage:
        remark = f"{work.attention / work.total:.0%} attention"
        return Stage(name, work.total, seconds, limit, self.rates.get(limit), remark)

    def step(self, name: str, size: float, tokens_a_second: float) -> Stage:
        return Stage(name, size, 1 / tokens_a_second, "memory", self.rates["memory"], "a token")


def progress(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


def in_turns(runs: int, trials: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Takes turns, so that a noisy minute slows them all."""
    outcomes: dict[str, list[T]] = {name: [] for name in trials}
    for run in range(runs):
        for name, trial in trials.items():
            progress(f"{name}: run {run + 1} of {runs}")
            outcomes[name].append(trial())
    return outcomes


def first_tokens(name: str, answers: Sequence[Answer], settings: str = "int8") -> Series:
    return Series(name, "s", [answer.seconds for answer in answers], settings)


def sooner_than_fastest(ours: Series, peers: Sequence[Series], target: float) -> Check:
    best = min(peers, key=lambda peer: peer.median)
    return Check(f"sooner than {best.name}", best.median / ours.median, target, TIMES)


def prompt_stages(
    name: str, model: Path, answers: Sequence[Answer], transformers: Series | None, limits: Limits
) -> list[Stage]:
    shapes, video = Shapes(model), answers[0].video
    encoder = shapes.encoder(len(video["times"]), video["patches"])
    prefill = shapes.prefill(answers[0].completion["usage"]["prompt_tokens"])
    stages = [
        limits.stage(
            f"{name}: {stage}", work, statistics.median(a.stage_seconds(stage) for a in answers)
        )
        for stage, work in (("encoder", encoder), ("prefill", prefill))
    ]
    if transformers:
        both = Work(encoder.products + prefill.products, encoder.attention + prefill.attention)
        stages.append(
            limits.stage(f"{name}: both, in transformers", both, transformers.median, "float32")
        )
    return stages


def step_bytes(model: Path, prompt: Prompt, steps: int) -> float:
    plan = run_json("plan", "--model", model)
    return Shapes(model).step_bytes(plan, len(prompt["token_ids"]) + steps / 2)


def race(
    bench: Bench, ours: Stillframe, names: Sequence[str], frames: int, runs: int
) -> tuple[list[Answer], list[Series], Prompt]:
    """Times the first token on the default model."""
    prompt = ours.prompt(frames, bench.scratch)
    trials: dict[str, Callable[[], Any]] = {OURS: partial(ours.first_token, frames)}
    for name in names:
        trials[name] = partial(bench.warm_peer(name, ours).call, "first_token", prompt)
    outcomes = in_turns(runs, trials)

    likely = ours.likely_tokens(frames)
    peers = []
    for name in names:
        settings = bench.settings[name]
        if any(outcome["token"] not in likely for outcome in outcomes[name]):
            settings += "; ITS FIRST TOKEN IS NOT AMONG STILLFRAME'S LIKELIEST"
        peers.append(
            Series(name, "s", [outcome["seconds"] for outcome in outcomes[name]], settings)
        )
    return outcomes[OURS], peers, prompt


def first_token(bench: Bench, runs: int) -> list[Finding]:
    frames, limits = bench.sizes.frames, Limits(bench.threads)
    with stillframe(bench.model, bench.clip, bench.threads) as ours:
        answers, peers, prompt = race(bench, ours, bench.peer_names, frames, runs)
    limits.measure()
    series = first_tokens(OURS, answers)
    transformers = next((peer for peer in peers if peer.name == "transformers"), None)
    return [
        Finding(
            f"First token: {frames} frames, {len(prompt['token_ids'])} tokens",
            [series, *peers],
            sooner_than_fastest(series, peers, FIRST_TOKEN_TARGET),
            prompt_stages("SmolVLM2", bench.model, answers, transformers, limits),
        )
    ]


def generation(bench: Bench, runs: int) -> list[Finding]:
    frames, steps, limits = bench.sizes.frames, bench.sizes.steps, Limits(bench.threads)
    findings = []
    with stillframe(bench.model, bench.clip, bench.threads) as ours:
        prompt, peer = ours.prompt(frames, bench.scratch), bench.peer("llama.cpp")
        ours.first_token(frames)
        for streams in STREAMS:
            progress("llama.cpp: choosing its fastest settings")
            settings = peer.call("prepare_generation", prompt, streams, steps)
            ours.tokens_a_second(frames, streams, steps // 4)
            rates = in_turns(
                runs,
                {
                    OURS: partial(ours.tokens_a_second, frames, streams, steps),
                    "llama.cpp": partial(peer.call, "tokens_a_second", streams, steps),
                },
            )
            series = Series(OURS, "tokens/s", rates[OURS], "int8")
            theirs = Series("llama.cpp", "tokens/s", rates["llama.cpp"], settings)
            ratio = series.median / theirs.median
            findings.append(
                Finding(
                    f"Generation after {frames} frames: {streams} stream{'s' * (streams > 1)}",
                    [series, theirs],
                    Check("as fast as llama.cpp", ratio, GENERATION_TARGET, TIMES),
                )
            )
    limits.measure()
    alone, size = findings[0], step_bytes(bench.model, prompt, steps)
    alone.stages.append(limits.step("SmolVLM2: generation", size, alone.series[0].median))
    return findings


def qwen(bench: Bench, runs: int) -> list[Finding]:
    """The engines are loaded in turn: the weights take 15 GB in float32."""
    from harness.qwen_metadata import save_qwen2_5_vl_3b  # These import transformers.
    from harness.small_qwen import save_small_qwen
    from pruning import draw_clip

    frames, steps = bench.sizes.frames, bench.sizes.qwen_steps
    save = save_small_qwen if bench.sizes.is_qwen_tiny else save_qwen2_5_vl_3b
    model, clip = save(bench.scratch / "qwen"), draw_clip(bench.scratch / "qwen.mp4")
    bench.unload_peers()
    limits = Limits(bench.threads)

    answers, rates, theirs = [], [], Series("transformers", "s", [])
    for run in range(runs):
        progress(f"{OURS}: run {run + 1} of {runs}")
        with stillframe(model, clip, bench.threads, "--load-format", "dummy") as ours:
            warm_up, prompt = (ours.prompt(n, bench.scratch) for n in (2, frames))
            answers.append(ours.first_token(frames))
            rates.append(ours.tokens_a_second(frames, 1, steps))
        limits.measure()
        progress(f"transformers: run {run + 1} of {runs}")
        with Peer(PEERS["transformers"](model), bench.threads) as peer:
            theirs.settings = peer.call("warm_up", warm_up)
            theirs.values.append(peer.call("first_token", prompt)["seconds"])

    name = "A tiny Qwen" if bench.sizes.is_qwen_tiny else "Qwen2.5-VL-3B"
    series, speed = first_tokens(OURS, answers), Series(OURS, "tokens/s", rates, "int8")
    size, bandwidth = step_bytes(model, prompt, steps), limits.rates["memory"]
    bound = Series("Memory limit", "tokens/s", [bandwidth / size])
    share = 100 * speed.median / bound.median
    return [
        Finding(
            f"{name}, first token: {frames} frames, {len(prompt['token_ids'])} tokens",
            [series, theirs],
            sooner_than_fastest(series, [theirs], QWEN_TARGET),
            prompt_stages(name, model, answers, theirs, limits),
        ),
        Finding(
            f"{name}, generation after {frames} frames",
            [speed, bound],
            Check("of memory bandwidth", share, BANDWIDTH_TARGET_PERCENT, "%"),
            [limits.step(f"{name}: generation", size, speed.median)],
        ),
    ]


def gemma(bench: Bench, runs: int) -> list[Finding]:
    """One frame is one view. The engines are loaded in turn: the weights take 17 GB in float32."""
    from harness.gemma_metadata import save_gemma_3_4b  # It imports transformers.

    model = save_gemma_3_4b(bench.scratch / "gemma")
    bench.unload_peers()
    progress(f"{OURS}: {runs} runs")
    with stillframe(model, bench.clip, bench.threads, "--load-format", "dummy") as ours:
        prompt = ours.prompt(1, bench.scratch)
        series = first_tokens(OURS, [ours.first_token(1) for _ in range(runs)])
    progress(f"transformers: {runs} runs")
    with Peer(PEERS["transformers"](model), bench.threads) as peer:
        settings = peer.call("warm_up", prompt)
        seconds = [peer.call("first_token", prompt)["seconds"] for _ in range(runs)]
    theirs = Series("transformers", "s", seconds, settings)
    title = f"gemma-3-4b, first token: one view, {len(prompt['token_ids'])} tokens"
    return [Finding(title, [series, theirs], sooner_than_fastest(series, [theirs], GEMMA_TARGET))]


def scan(bench: Bench, _: int) -> list[Finding]:
    limits = Limits(bench.threads)
    timed = json.loads(subprocess.check_output([BIN_FOLDER / "scan_speed", str(bench.threads)]))
    limits.measure()
    name, rate = "Nemotron: the scan", limits.rates.get("float32")
    rows = f"{timed['rows']} rows"
    prompt = Stage(name, timed["operations"], timed["prompt_seconds"], "float32", rate, rows)
    # The state is read, and then written.
    step = limits.step(name, 2 * timed["state_bytes"], 1 / timed["step_seconds"])
    return [Finding(name, [], None, [prompt, step])]


def threads(bench: Bench, runs: int) -> list[Finding]:
    frames = bench.sizes.frames
    with (
        stillframe(bench.model, bench.clip, 2) as two,
        stillframe(bench.model, bench.clip, 1) as one,
    ):
        engines = {"Two threads": two, "One thread": one}
        answers = in_turns(runs, {k: partial(e.first_token, frames) for k, e in engines.items()})
    both, alone = (first_tokens(name, answers[name]) for name in engines)
    check = Check("sooner than one thread", alone.median / both.median, THREADS_TARGET, TIMES)
    return [Finding(f"First token on two threads: {frames} frames", [both, alone], check)]


def reuse(bench: Bench, runs: int) -> list[Finding]:
    """Against the peer that won the section `first-token`, or against each if that has not run."""
    frames, names = bench.sizes.many_frames, bench.peer_names
    for finding in bench.results.get("first-token", []):
        names = [min(finding.series[1:], key=lambda peer: peer.median).name]
    with stillframe(bench.model, bench.clip, bench.threads, "--video-reuse") as ours:
        answers, peers, prompt = race(bench, ours, names, frames, runs)
    video = answers[0].video
    settings = (
        f"int8; encodes {video['patches_encoded'] / video['patches']:.0%} of the patches, "
        f"and keeps {video['tokens_kept'] / video['tokens']:.0%} of the tokens"
    )
    series = first_tokens(OURS, answers, settings)
    return [
        Finding(
            f"First token with reuse: {frames} frames, {len(prompt['token_ids'])} tokens",
            [series, *peers],
            sooner_than_fastest(series, peers, REUSE_TARGET),
        )
    ]


def memory(bench: Bench, runs: int) -> list[Finding]:
    frames = bench.sizes.many_frames
    flags = ("--num-frames", frames, "--threads", bench.threads)
    command = map(str, (PROGRAM, "ask", bench.clip, QUESTION, "--json", *flags))
    # Through GNU time: a child of this process would inherit its peak.
    timed_command = ["time", "--format=%M", *command]

    def megabytes() -> float:
        result = subprocess.run(timed_command, capture_output=True, text=True, check=True)
        sampled = len(json.loads(result.stdout)["stillframe"]["media"][0]["times"])
        if sampled != frames:
            sys.exit(f"{bench.clip}: gives {sampled} frames, and the target is for {frames}")
        return int(result.stderr.splitlines()[-1]) * 1024 / 1e6

    peaks = in_turns(runs, {OURS: megabytes})[OURS]
    check = Check("", max(peaks), MEMORY_TARGET_MB, " MB", is_ceiling=True)
    return [Finding(f"Peak memory: {frames} frames", [Series(OURS, "MB", peaks, "int8")], check)]


def start(bench: Bench, runs: int) -> list[Finding]:
    """Times a whole process that answers one token of text: a little more than the start."""

    def seconds() -> float:
        before = time.perf_counter()
        run_json("ask", "Hi", "--max-tokens", 1, "--threads", bench.threads)
        return time.perf_counter() - before

    seconds()  # Reads the files into the system's cache.
    series = Series(OURS, "s", in_turns(runs, {OURS: seconds})[OURS], "int8")
    check = Check("", series.median, START_TARGET_SECONDS, " s", is_ceiling=True)
    return [Finding("Warm start", [series], check)]


@dataclass(frozen=True)
class Section:
    measure: Callable[[Bench, int], list[Finding]]
    runs: int


# Those that share loaded peers come before the one that unloads them.
SECTIONS = {
    "first-token": Section(first_token, runs=3),
    "generation": Section(generation, runs=5),
    "threads": Section(threads, runs=3),
    "reuse": Section(reuse, runs=1),
    "qwen": Section(qwen, runs=1),
    "gemma": Section(gemma, runs=1),
    "scan": Section(scan, runs=1),
    "memory": Section(memory, runs=1),
    "start": Section(start, runs=3),
}
