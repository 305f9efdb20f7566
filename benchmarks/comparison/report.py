"""Findings as Markdown tables."""

import math
from collections.abc import Iterable, Sequence

from comparison.results import Check, Finding, Series, Stage


def number(value: float) -> str:
    """To three digits, or to the unit if that is finer."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(abs(value) or 1)))}f}"


def outcome(check: Check) -> str:
    return f"{number(check.value)}{check.unit} {check.name}".strip()


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |".replace("  ", " ") for cells in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def check_cells(check: Check) -> list[str]:
    target = f"{'under ' * check.is_ceiling}{check.target:g}{check.unit}"
    return [outcome(check), target, "met" if check.is_met else "**missed**"]


def series_cells(series: Series) -> list[str]:
    values = series.values
    spread = f"{number(min(values))} to {number(max(values))} in {len(values)} runs"
    median = f"{number(series.median)} {series.unit}"
    return [series.name, median, spread if len(values) > 1 else "", series.settings]


def stage_cells(stage: Stage) -> list[str]:
    unit = "GB" if stage.limit == "memory" else "GOP"
    limit = stage.limit_rate
    return [
        stage.name,
        f"{number(stage.amount / 1e9)} {unit} ({stage.remark})",
        f"{number(stage.seconds)} s"
        if stage.seconds >= 1
        else f"{number(1000 * stage.seconds)} ms",
        f"{number(stage.rate / 1e9)} {unit}/s",
        f"{number(limit / 1e9)} ({stage.limit})" if limit else "",
        f"{stage.rate / limit:.0%}" if limit else "",
    ]


def markdown(findings: Sequence[Finding]) -> str:
    checks = ([each.title, *check_cells(each.check)] for each in findings if each.check)
    series = (
        ["" if index else finding.title, *series_cells(series)]
        for finding in findings
        for index, series in enumerate(finding.series)
    )
    parts = [
        table(["", "Measured", "Target", ""], checks),
        table(["", "", "Median", "Range", "Settings"], series),
    ]
    if stages := [stage_cells(stage) for finding in findings for stage in finding.stages]:
        parts.append(table(["Stage", "Work", "Time", "Rate", "Limit", "Share"], stages))
    conditions = dict.fromkeys(finding.conditions for finding in findings)
    return "\n\n".join([*parts, *conditions])
