"""The comparisons that `speed` makes, each with its goal."""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common.inputs import QUESTION, pattern_clip, require_frames
from benchmarks.common.measure import cpp_benchmark, interleave, run_with_peak_memory, timed
from benchmarks.common.report import TIMES, Series, number, progress
from benchmarks.peers.install import PEERS
from benchmarks.peers.process import Peer
from benchmarks.peers.worker import Prompt
from benchmarks.speed.arithmetic import Shapes, Work
from benchmarks.speed.engine import Answer, Stillframe, stillframe
from benchmarks.speed.results import Finding, Results, Stage
from tests.support.command import run_json

STREAMS = (1, 8)
OURS = "Stillframe"


@dataclass(frozen=True)
class Sizes:
    """The goals are for the defaults."""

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
    """The machine's peak arithmetic and memory bandwidth: the best of all measurements."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.rates: dict[str, float] = {}
        self.measure()

    def measure(self) -> None:
        output = subprocess.check_output([cpp_benchmark("machine_limits"), str(self.threads)])
        for name, limit in json.loads(output).items():
            self.rates[name] = max(self.rates.get(name, 0), limit["rate"])

    def stage(self, name: str, work: Work, seconds: float, limit: str = "int8") -> Stage:
        remark = f"{work.attention / work.total:.0%} attention"
        return Stage(name, work.total, seconds, limit, self.rates.get(limit), remark)

    def step(self, name: str, size: float, tokens_per_second: float) -> Stage:
        return Stage(name, size, 1 / tokens_per_second, "memory", self.rates["memory"], "a token")


def first_tokens(name: str, answers: Sequence[Answer], settings: str = "int8") -> Series:
    return Series(name, "s", [answer.seconds for answer in answers], settings)


def sooner_than_fastest(ours: Series, peers: Sequence[Series]) -> str:
    best = min(peers, key=lambda peer: peer.median)
    return f"{number(best.median / ours.median)}{TIMES} sooner than {best.name}"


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
    outcomes = interleave(runs, trials)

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
            sooner_than_fastest(series, peers),
            f"4{TIMES}",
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
            ours.tokens_per_second(frames, streams, steps // 4)
            rates = interleave(
                runs,
                {
                    OURS: partial(ours.tokens_per_second, frames, streams, steps),
                    "llama.cpp": partial(peer.call, "tokens_per_second", streams, steps),
                },
            )
            series = Series(OURS, "tokens/s", rates[OURS], "int8")
            theirs = Series("llama.cpp", "tokens/s", rates["llama.cpp"], settings)
            ratio = series.median / theirs.median
            findings.append(
                Finding(
                    f"Generation after {frames} frames: {streams} stream{'s' * (streams > 1)}",
                    [series, theirs],
                    f"{number(ratio)}{TIMES} as fast as llama.cpp",
                    f"{2.2 if streams == 1 else 1.5}{TIMES}",
                )
            )
    limits.measure()
    alone, size = findings[0], step_bytes(bench.model, prompt, steps)
    alone.stages.append(limits.step("SmolVLM2: generation", size, alone.series[0].median))
    return findings


def qwen(bench: Bench, runs: int) -> list[Finding]:
    """The engines are loaded in turn: the weights take 15 GB in float32."""
    from benchmarks.common.small_qwen import save_small_qwen
    from tests.support.qwen_metadata import save_qwen2_5_vl

    frames, steps = bench.sizes.frames, bench.sizes.qwen_steps
    save = save_small_qwen if bench.sizes.is_qwen_tiny else save_qwen2_5_vl
    model = save(bench.scratch / "qwen")
    clip = pattern_clip(bench.scratch / "qwen.mp4", "448x448", seconds=8)
    bench.unload_peers()
    limits = Limits(bench.threads)

    answers, rates, theirs = [], [], Series("transformers", "s", [])
    for run in range(runs):
        progress(f"{OURS}: run {run + 1} of {runs}")
        with stillframe(model, clip, bench.threads, "--load-format", "dummy") as ours:
            warm_up, prompt = (ours.prompt(n, bench.scratch) for n in (2, frames))
            answers.append(ours.first_token(frames))
            rates.append(ours.tokens_per_second(frames, 1, steps))
        limits.measure()
        progress(f"transformers: run {run + 1} of {runs}")
        with Peer(PEERS["transformers"](model), bench.threads) as peer:
            theirs.settings = peer.call("warm_up", warm_up)
            theirs.values.append(peer.call("first_token", prompt)["seconds"])

    name = "A tiny Qwen" if bench.sizes.is_qwen_tiny else "Qwen2.5-VL-3B"
    series, speed = first_tokens(OURS, answers), Series(OURS, "tokens/s", rates, "int8")
    size, bandwidth = step_bytes(model, prompt, steps), limits.rates["memory"]
    bound = Series("Memory limit", "tokens/s", [bandwidth / size])
    return [
        Finding(
            f"{name}, first token: {frames} frames, {len(prompt['token_ids'])} tokens",
            [series, theirs],
            sooner_than_fastest(series, [theirs]),
            f"3{TIMES}",
            prompt_stages(name, model, answers, theirs, limits),
        ),
        Finding(
            f"{name}, generation after {frames} frames",
            [speed, bound],
            f"{speed.median / bound.median:.1%} of memory bandwidth",
            "80%",
            [limits.step(f"{name}: generation", size, speed.median)],
        ),
    ]


def gemma(bench: Bench, runs: int) -> list[Finding]:
    """One image. The engines are loaded in turn: the weights take 17 GB in float32."""
    from tests.support.gemma_metadata import save_gemma_3_4b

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
    return [Finding(title, [series, theirs], sooner_than_fastest(series, [theirs]), f"2.5{TIMES}")]


def scan(bench: Bench, _: int) -> list[Finding]:
    """One Mamba-2 layer: prefill beside peak arithmetic, and one token beside memory bandwidth."""
    limits = Limits(bench.threads)
    run = json.loads(subprocess.check_output([cpp_benchmark("scan_speed"), str(bench.threads)]))
    limits.measure()
    name, rate = "Nemotron: selective scan", limits.rates.get("float32")
    tokens = f"{run['rows']} tokens"
    prompt = Stage(name, run["operations"], run["prompt_seconds"], "float32", rate, tokens)
    # A step reads the recurrent state and then writes it, so its bytes count twice.
    step = limits.step(name, 2 * run["state_bytes"], 1 / run["step_seconds"])
    return [Finding(name, [], stages=[prompt, step])]


def threads(bench: Bench, runs: int) -> list[Finding]:
    """One thread, and twice as many again and again, as far as the benchmark may use."""
    frames, steps = bench.sizes.frames, bench.sizes.steps
    most = max(bench.threads, 2)
    counts = sorted({most, *(1 << i for i in range(most.bit_length()))}, reverse=True)
    with ExitStack() as servers:
        engines = {
            f"{count} thread{'s' * (count > 1)}": servers.enter_context(
                stillframe(bench.model, bench.clip, count)
            )
            for count in counts
        }
        answers = interleave(runs, {k: partial(e.first_token, frames) for k, e in engines.items()})
        rates = interleave(
            runs, {k: partial(e.tokens_per_second, frames, 1, steps) for k, e in engines.items()}
        )
    times = [first_tokens(name, answers[name]) for name in engines]
    speeds = [Series(name, "tokens/s", rates[name], "int8") for name in engines]

    def finding(title: str, series: list[Series], speedup: float, goal: str = "") -> Finding:
        serial = (counts[0] / speedup - 1) / (counts[0] - 1)  # Karp and Flatt's estimate.
        measured = f"{number(speedup)}{TIMES} one thread, as if {serial:.0%} were serial"
        return Finding(f"{title} on {counts[0]} threads: {frames} frames", series, measured, goal)

    goal = f"1.8{TIMES}" if counts[0] == 2 else ""
    return [
        finding("First token", times, times[-1].median / times[0].median, goal),
        finding("Generation", speeds, speeds[0].median / speeds[-1].median),
    ]


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def busy(bench: Bench, runs: int) -> list[Finding]:
    """Beside a process that takes a whole core. That tells only if the engines have all cores.

    The prompt is short, since some peers then crawl.
    """
    frames, steps = max(bench.sizes.frames // 4, 2), bench.sizes.steps // 4
    fewer = max(bench.threads - 1, 1)
    with (
        stillframe(bench.model, bench.clip, bench.threads) as ours,
        stillframe(bench.model, bench.clip, fewer) as modest,
    ):
        prompt = ours.prompt(frames, bench.scratch)
        engines = {OURS: ours, f"{fewer} thread{'s' * (fewer > 1)}": modest}
        first: dict[str, Callable[[], float]] = {
            name: partial(lambda e: float(e.first_token(frames).seconds), engine)
            for name, engine in engines.items()
        }
        later: dict[str, Callable[[], float]] = {
            name: partial(engine.tokens_per_second, frames, 1, steps)
            for name, engine in engines.items()
        }
        for name in bench.peer_names:
            peer = bench.warm_peer(name, ours)
            first[name] = partial(lambda p: float(p.call("first_token", prompt)["seconds"]), peer)
            if name == "llama.cpp":
                peer.call("prepare_generation", prompt, 1, steps)
                later[name] = partial(peer.call, "tokens_per_second", 1, steps)

        def compare(title: str, unit: str, trials: dict[str, Callable[[], float]]) -> Finding:
            def beside_busy_process(trial: Callable[[], float]) -> float:
                with busy_process():
                    return trial()

            quiet = interleave(runs, trials)
            loaded = interleave(runs, {k: partial(beside_busy_process, trials[k]) for k in trials})

            def lead(values: dict[str, list[float]], name: str) -> str:
                ratio = statistics.median(values[name]) / statistics.median(values[OURS])
                return f"{number(ratio if unit == 's' else 1 / ratio)}{TIMES}"

            leads = {
                name: f"{lead(loaded, name)} as fast as {name} (quiet: {lead(quiet, name)})"
                for name in trials
                if name != OURS
            }
            series = [Series(name, unit, loaded[name], leads.get(name, "")) for name in trials]
            peers = sorted(
                series[len(engines) :], key=lambda peer: peer.median, reverse=unit != "s"
            )
            return Finding(
                f"{title} beside a busy process: {frames} frames",
                series,
                (peers or series[1:])[0].settings,
                "four fifths of the quiet lead, and no slower than fewer threads",
            )

        return [compare("First token", "s", first), compare("Generation", "tokens/s", later)]


def reuse(bench: Bench, runs: int) -> list[Finding]:
    """Compares with the fastest peer in `first-token`, or with every peer if that has not run."""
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
            sooner_than_fastest(series, peers),
            f"16{TIMES}",
        )
    ]


def memory(bench: Bench, runs: int) -> list[Finding]:
    frames = bench.sizes.many_frames

    def megabytes() -> float:
        flags = ("--num-frames", frames, "--threads", bench.threads)
        completion, peak = run_with_peak_memory("ask", bench.clip, QUESTION, *flags)
        require_frames(bench.clip, completion["stillframe"]["media"][0], frames)
        return peak / 1e6

    peaks = Series(OURS, "MB", [megabytes() for _ in range(runs)], "int8")
    highest = f"{number(max(peaks.values))} MB"
    return [Finding(f"Peak memory: {frames} frames", [peaks], highest, "under 900 MB")]


def start(bench: Bench, runs: int) -> list[Finding]:
    """Times a whole process that answers one token of text: a little more than the start."""
    ask = partial(run_json, "ask", "Hi", "--max-tokens", 1, "--threads", bench.threads)
    ask()  # This brings the model's files into the page cache.
    series = Series(OURS, "s", [timed(ask)[0] for _ in range(runs)], "int8")
    return [Finding("Warm start", [series], f"{number(series.median)} s", "under 2 s")]


@dataclass(frozen=True)
class Section:
    measure: Callable[[Bench, int], list[Finding]]
    runs: int


# The sections that share loaded peers come before `qwen` and `gemma`, which unload them.
SECTIONS = {
    "first-token": Section(first_token, runs=3),
    "generation": Section(generation, runs=5),
    "threads": Section(threads, runs=3),
    "busy": Section(busy, runs=3),
    "reuse": Section(reuse, runs=1),
    "qwen": Section(qwen, runs=1),
    "gemma": Section(gemma, runs=1),
    "scan": Section(scan, runs=1),
    "memory": Section(memory, runs=1),
    "start": Section(start, runs=3),
}
