"""Findings as tables: the headline figures, each engine's runs, and the stages."""

from collections.abc import Sequence

from benchmarks.common.report import GOAL_COLUMNS, number, print_table
from benchmarks.speed.results import Finding, Stage


def stage_cells(stage: Stage) -> list[str]:
    unit = "GB" if stage.limit == "memory" else "GOP"
    seconds, limit = stage.seconds, stage.limit_rate
    return [
        stage.name,
        f"{number(stage.amount / 1e9)} {unit} ({stage.remark})",
        f"{number(seconds)} s" if seconds >= 1 else f"{number(1000 * seconds)} ms",
        f"{number(stage.rate / 1e9)} {unit}/s",
        f"{number(limit / 1e9)} ({stage.limit})" if limit else "",
        f"{stage.rate / limit:.0%}" if limit else "",
    ]


def print_findings(findings: Sequence[Finding]) -> None:
    headlines = [(each.title, each.measured, each.goal) for each in findings if each.measured]
    runs = [
        ("" if index else finding.title, series.name, series, series.settings)
        for finding in findings
        for index, series in enumerate(finding.series)
    ]
    stages = [stage_cells(stage) for finding in findings for stage in finding.stages]
    if runs:
        print_table(GOAL_COLUMNS, headlines)
        print_table(["", "Engine", "Median (range)", "Settings"], runs)
    if stages:
        print_table(["Stage", "Work", "Time", "Rate", "Limit", "Share"], stages)
    print("\n".join(dict.fromkeys(finding.conditions for finding in findings)))
