"""Figures as Markdown tables on standard output, and progress on standard error."""

import math
import statistics
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

TIMES = "\N{MULTIPLICATION SIGN}"
GOAL_COLUMNS = ("", "Measured", "Goal")


def number(value: float) -> str:
    """To three significant digits, but a large value keeps all its whole digits."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(abs(value) or 1)))}f}"


@dataclass
class Series:
    """One figure from each run."""

    name: str
    unit: str
    values: list[float]
    settings: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        """The median, and the range if there were several runs."""
        median = f"{number(self.median)} {self.unit}"
        if len(self.values) == 1:
            return median
        low, high = number(min(self.values)), number(max(self.values))
        return f"{median} ({low} to {high} in {len(self.values)} runs)"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are padded, so that the table also reads well in a terminal."""
    heading, *body = ([str(cell) for cell in row] for row in (columns, *rows))
    widths = [max(3, *map(len, column)) for column in zip(heading, *body, strict=True)]
    for cells in (heading, ["-" * width for width in widths], *body):
        print(f"| {' | '.join(map(str.ljust, cells, widths))} |")
    print(flush=True)


def progress(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)
