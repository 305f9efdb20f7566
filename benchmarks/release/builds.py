"""The two builds: finding or compiling the baseline, and running each."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import BUILD, ROOT
from benchmarks.common.report import Series, number, progress
from tests.support.server import Server

COMPARISON_COLUMNS = ("", "Baseline", "This build", "Ratio")


@dataclass(frozen=True)
class Build:
    name: str
    program: Path
    threads: int

    def serve(self, *arguments: object) -> Server:
        """Without speculation, which would race through answers that loop."""
        flags = subprocess.check_output([self.program, "serve", "--help"], text=True)
        if "speculative-decoding" in flags:
            arguments += ("--no-speculative-decoding",)
        return Server(*arguments, "--threads", self.threads, program=self.program)


@dataclass(frozen=True)
class Comparison:
    """What each section is given."""

    builds: Sequence[Build]  # The baseline, and then this build.
    clip: Path | None
    scratch: Path  # An empty folder, which is removed after the section.
    runs: int | None  # Overrides each figure's own number of runs.
    is_trial: bool

    @contextmanager
    def servers(self, *arguments: object) -> Iterator[dict[str, Server]]:
        """A server of each build, by the build's name."""
        with ExitStack() as stack:
            yield {each.name: stack.enter_context(each.serve(*arguments)) for each in self.builds}


def comparison_row(title: str, baseline: Series, ours: Series) -> list[object]:
    return [title, baseline, ours, ratio(ours, baseline)]


def ratio(numerator: Series, denominator: Series) -> str:
    return number(numerator.median / denominator.median) if denominator.median > 0 else ""


def find_baseline(folder_or_revision: str) -> Path:
    """The `stillframe` program of a build folder, or of a git revision."""
    folder = Path(folder_or_revision)
    if folder.is_dir():
        if not (program := folder / "bin" / "stillframe").is_file():
            sys.exit(f"--baseline: {folder} is not a build folder: it has no bin/stillframe")
        return program.resolve()
    revision = f"{folder_or_revision}^{{commit}}"
    command = ["git", "rev-parse", "--quiet", "--verify", "--end-of-options", revision]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if found.returncode != 0:
        sys.exit(f"--baseline: {folder_or_revision} is neither a folder nor a git revision")
    return compile_commit(found.stdout.strip())


def compile_commit(commit: str) -> Path:
    """Builds it in build/baselines, where the next run finds it."""
    source = BUILD / "baselines" / commit
    program = source / "build" / "bin" / "stillframe"
    if program.exists():
        return program
    progress(f"Building {commit} in {source}")
    shutil.rmtree(source, ignore_errors=True)
    source.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], cwd=source, input=archive, check=True)
    options = [f"-DSTILLFRAME_{part}=OFF" for part in ("TESTS", "PYTHON", "CUDA")]
    for step in (["--preset", "release", *options], ["--build", "--preset", "release"]):
        if subprocess.call(["cmake", *step], cwd=source, stdout=sys.stderr) != 0:
            sys.exit(f"--baseline: {commit} failed to build in {source}")
    return program
