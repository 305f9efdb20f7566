"""Confidence intervals for scores."""

import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """In percentage points, with a 95% confidence interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1f} ({self.low:.1f} to {self.high:.1f})"


def estimate_mean(scores_by_file: Sequence[Sequence[float]]) -> Estimate:
    """A cluster bootstrap: it resamples whole files, whose questions are not independent."""

    def mean(files: Sequence[Sequence[float]]) -> float:
        return 100 * sum(map(sum, files)) / sum(map(len, files))

    rng = random.Random(0)
    means = (mean(rng.choices(scores_by_file, k=len(scores_by_file))) for _ in range(RESAMPLES))
    low, *_, high = statistics.quantiles(means, n=40)
    return Estimate(mean(scores_by_file), low, high)
