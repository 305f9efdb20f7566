"""What a section measured. Results are kept in a file, so that sections can run on their own."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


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


@dataclass
class Check:
    name: str
    value: float
    target: float
    unit: str
    is_ceiling: bool = False

    @property
    def is_met(self) -> bool:
        return self.value < self.target if self.is_ceiling else self.value >= self.target


@dataclass
class Stage:
    """Arithmetic or bytes, beside the time that they took and the machine's limit."""

    name: str
    amount: float
    seconds: float
    limit: str  # "int8", "float32" or "memory"
    limit_rate: float | None  # None where this processor's is not known.
    remark: str = ""

    @property
    def rate(self) -> float:
        return self.amount / self.seconds


@dataclass
class Finding:
    """One comparison. Stillframe's series comes first."""

    title: str
    series: list[Series]
    check: Check | None
    stages: list[Stage] = field(default_factory=list)
    conditions: str = ""


Results = dict[str, list[Finding]]  # By section.


def save(results: Results, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(results, default=asdict, indent=2) + "\n")


def load(file: Path) -> Results:
    if not file.exists():
        return {}
    return {
        section: [
            Finding(
                saved["title"],
                [Series(**series) for series in saved["series"]],
                saved["check"] and Check(**saved["check"]),
                [Stage(**stage) for stage in saved["stages"]],
                saved["conditions"],
            )
            for saved in findings
        ]
        for section, findings in json.loads(file.read_text()).items()
    }
