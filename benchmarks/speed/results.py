"""What a section measured. Results are kept in a file, so that sections can run on their own."""

import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.common.report import Series


@dataclass
class Stage:
    """A stage's operations or bytes, beside the time that they took and the machine's limit."""

    name: str
    amount: float
    seconds: float
    limit: str  # "int8", "float32" or "memory"
    limit_rate: float | None  # None where this processor's limit is not known.
    remark: str = ""

    @property
    def rate(self) -> float:
        return self.amount / self.seconds


@dataclass
class Finding:
    """One comparison. Stillframe's series comes first."""

    title: str
    series: list[Series]
    measured: str = ""  # The headline figure, such as a ratio to the fastest peer.
    goal: str = ""
    stages: list[Stage] = field(default_factory=list)
    conditions: str = ""


Results = dict[str, list[Finding]]  # By section.


def save(results: Results, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(results, default=asdict, indent=2) + "\n")


def load(file: Path) -> Results:
    if not file.exists():
        return {}
    try:
        saved = json.loads(file.read_text())
        results = {name: [Finding(**each) for each in saved[name]] for name in saved}
    except (TypeError, ValueError):
        sys.exit(f"{file}: holds no results of this version; delete it, or give --results another")
    for name, findings in results.items():
        for finding, fields in zip(findings, saved[name], strict=True):
            finding.series = [Series(**series) for series in fields["series"]]
            finding.stages = [Stage(**stage) for stage in fields["stages"]]
    return results
