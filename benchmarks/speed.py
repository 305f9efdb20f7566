"""Times Stillframe beside other engines and the machine's limits, and prints Markdown tables.

A section replaces its own saved results, and the tables and the chart show all that are saved.
Exits with 1 if a section that ran missed its target.
"""

import argparse
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

from comparison import chart, report, results
from comparison.sections import SECTIONS, Bench, Sizes, progress
from harness import DEFAULT_MODEL
from peers.install import PEERS

TRIAL = Sizes(frames=2, many_frames=3, steps=16, qwen_steps=256, is_qwen_tiny=True)
OUTPUT = Path(__file__).parents[1] / "build" / "bench"


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("clip", type=Path, help="a video that gives 64 frames")
    add("--only", nargs="*", choices=SECTIONS, default=SECTIONS, help="with none, print the saved")
    add("--peers", nargs="+", choices=PEERS, default=["transformers", "llama.cpp"])
    add("--runs", type=count, help="by default 1 to 5, by section")
    add("--threads", type=count, default=len(os.sched_getaffinity(0)))
    add("--trial", action="store_true", help="try it out on a few frames and tiny shapes")
    add("--install", action="store_true", help="install the peers, and measure nothing")
    add("--results", type=Path, help="by default build/bench/speed.json, or trial.json")
    add("--chart", type=Path, help="by default beside the results")
    arguments = parser.parse_args()
    if not arguments.clip.is_file():
        parser.error(f"{arguments.clip}: no such file")
    arguments.results = (
        arguments.results or OUTPUT / f"{'trial' if arguments.trial else 'speed'}.json"
    )
    arguments.chart = arguments.chart or arguments.results.with_suffix(".png")
    return arguments


def describe_conditions(arguments: argparse.Namespace) -> str:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    processor = name[1] if name else platform.machine()
    text = f"{processor}; threads: {arguments.threads}; `{arguments.clip.name}`."
    return f"{text} A trial: the targets do not apply." if arguments.trial else text


def download_model() -> Path:
    return Path(
        snapshot_download(DEFAULT_MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    )


def measure(arguments: argparse.Namespace, saved: results.Results) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            clip=arguments.clip.resolve(),
            model=download_model(),
            threads=arguments.threads,
            peer_names=arguments.peers,
            sizes=TRIAL if arguments.trial else Sizes(),
            results=saved,
            scratch=Path(scratch),
        )
        with bench.loaded:
            for name, section in SECTIONS.items():
                if name not in arguments.only:
                    continue
                progress(f"== {name}")
                saved[name] = section.measure(bench, arguments.runs or section.runs)
                for finding in saved[name]:
                    finding.conditions = describe_conditions(arguments)
                    if finding.check:
                        measured, target, verdict = report.check_cells(finding.check)
                        progress(f"{finding.title}: {measured}; target {target}: {verdict}")
                results.save(saved, arguments.results)


def main() -> int:
    arguments = parse_arguments()
    if arguments.install:
        for name in arguments.peers:
            PEERS[name](download_model())
        return 0

    saved = results.load(arguments.results)
    if arguments.only:
        measure(arguments, saved)
    findings = [finding for name in SECTIONS for finding in saved.get(name, [])]
    if not findings:
        sys.exit(f"{arguments.results}: holds no results")
    print(report.markdown(findings))
    chart.draw(findings, arguments.chart)
    progress(f"The results are in {arguments.results}, and the chart in {arguments.chart}")
    checks = (finding.check for name in arguments.only for finding in saved[name])
    is_met = all(check.is_met for check in checks if check)
    return 0 if is_met or arguments.trial else 1


if __name__ == "__main__":
    sys.exit(main())
