"""Findings as bars: a panel for each comparison, with Stillframe's bar in colour."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.common.report import number
from benchmarks.speed.results import Finding

OURS, THEIRS, INK, FAINT = "#1f6feb", "#b9c0c9", "#1f2328", "#59636e"
COLUMNS = {"s": "Seconds: shorter is better", "tokens/s": "Tokens a second: longer is better"}
INCHES_PER_BAR = 0.3
BARS_PER_TITLE = 2.3


def draw_column(axes: Axes, findings: Sequence[Finding]) -> float:
    """Each panel has a scale of its own. Returns the height, in bars."""
    y = 0.0
    for finding in findings:
        axes.text(-0.27, y + 0.6, finding.title, color=INK, weight="bold", size=10.5)
        axes.text(-0.27, y + 1.3, finding.measured, color=FAINT, size=9.5)
        y += BARS_PER_TITLE - 0.25
        scale = max(value for series in finding.series for value in series.values)
        for index, series in enumerate(finding.series):
            low, high = min(series.values) / scale, max(series.values) / scale
            axes.barh(y, series.median / scale, height=0.72, color=THEIRS if index else OURS)
            axes.hlines(y, low, high, color=INK, linewidth=1)
            axes.text(-0.015, y, series.name, color=INK, size=9.5, ha="right", va="center")
            axes.text(high + 0.015, y, number(series.median), color=INK, size=9.5, va="center")
            y += 1
        y += 0.25
    return y


def draw_chart(findings: Sequence[Finding], file: Path) -> None:
    figure = Figure()
    edges = {"left": 0.01, "right": 0.99, "bottom": 0, "top": 1, "wspace": 0.06}
    columns = figure.subplots(1, len(COLUMNS), sharey=True, gridspec_kw=edges)
    height = 0.0
    for axes, (unit, heading) in zip(columns, COLUMNS.items(), strict=True):
        panels = [f for f in findings if len(f.series) > 1 and f.series[0].unit == unit]
        axes.text(-0.27, -0.7, heading if panels else "", color=FAINT, size=9.5, style="italic")
        height = max(height, draw_column(axes, panels))
        axes.set(xlim=(-0.28, 1.12), ylim=(height, -1.6))
        axes.set_axis_off()
    figure.set_size_inches(10.5, INCHES_PER_BAR * (height + 1.6))
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=130)
