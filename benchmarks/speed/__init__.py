"""Times Stillframe beside other engines and the machine's limits, and prints tables and a chart.

A section replaces its own saved results. The tables and the chart show all that are saved.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import BUILD
from benchmarks.common.arguments import CORES, add_clip, positive_int
from benchmarks.common.inputs import default_model_folder, drawn_clip
from benchmarks.common.measure import processor_name
from benchmarks.common.report import progress
from benchmarks.peers.install import PEERS
from benchmarks.speed import results
from benchmarks.speed.report import print_findings
from benchmarks.speed.sections import SECTIONS, Bench, Sizes

TRIAL = Sizes(frames=2, many_frames=3, steps=16, qwen_steps=256, is_qwen_tiny=True)
PEER_FILES = "*.txt"  # The tokenizer's merges.txt, which Stillframe does not read.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_clip(parser, "a video that gives 64 frames")
    add = parser.add_argument
    add("--only", nargs="*", choices=SECTIONS, default=SECTIONS, help="none prints saved results")
    add("--peers", nargs="+", choices=PEERS, default=["transformers", "llama.cpp"])
    add("--runs", type=positive_int, help="by default 1 to 5, depending on the section")
    add("--threads", type=positive_int, default=CORES)
    add("--trial", action="store_true", help="try it out on a few frames and tiny shapes")
    add("--install", action="store_true", help="install the peers, and measure nothing")
    add("--results", type=Path, help="by default build/bench/speed.json, or trial.json")
    add("--chart", type=Path, help="by default beside the results")


def measure(arguments: argparse.Namespace, saved: results.Results, results_file: Path) -> None:
    clip = arguments.clip or drawn_clip()
    conditions = f"{processor_name()}; threads: {arguments.threads}; `{clip.name}`."
    if arguments.trial:
        conditions += " A trial: the goals do not apply."
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            clip=clip,
            model=default_model_folder(PEER_FILES),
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
                    finding.conditions = conditions
                    progress(f"{finding.title}: {finding.measured or 'done'}")
                results.save(saved, results_file)


def run(arguments: argparse.Namespace) -> None:
    from benchmarks.speed.chart import draw_chart

    if arguments.install:
        for name in arguments.peers:
            PEERS[name](default_model_folder(PEER_FILES))
        return

    default_file = BUILD / "bench" / ("trial.json" if arguments.trial else "speed.json")
    results_file = arguments.results or default_file
    saved = results.load(results_file)
    if arguments.only:
        measure(arguments, saved, results_file)
    findings = [finding for name in SECTIONS for finding in saved.get(name, [])]
    if not findings:
        sys.exit(f"{results_file}: holds no results")
    print_findings(findings)
    chart_file = arguments.chart or results_file.with_suffix(".png")
    draw_chart(findings, chart_file)
    progress(f"The results are in {results_file}, and the chart in {chart_file}")
