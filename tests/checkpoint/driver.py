"""Runs checkpoint_driver.cpp, which describes the requests."""

import json
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Driver:
    program: Path
    environment: dict[str, str]
    model: str
    revision: str = "main"

    def on(self, model, revision="main"):
        return replace(self, model=str(model), revision=revision)

    def at(self, revision):
        return replace(self, revision=revision)

    def given(self, **variables):
        """A driver with these environment variables as well."""
        changes = {name: str(value) for name, value in variables.items()}
        return replace(self, environment=self.environment | changes)

    def start(self, *requests):
        return subprocess.Popen(
            [self.program, self.model, self.revision, *requests],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def lines(self, *requests):
        """The progress reports and answers of a run that must succeed."""
        return self.finish(self.start(*requests))

    def answers(self, *requests):
        return [line["answer"] for line in self.lines(*requests) if "answer" in line]

    def get(self, file):
        return Path(*self.answers("get", file))

    def find(self, file):
        (path,) = self.answers("find", file)
        return path and Path(path)

    def error(self, *requests):
        """The one line of a run that must be refused."""
        status, _, errors = _wait(self.start(*requests))
        assert status == 1, errors
        (line,) = errors.splitlines()
        return line

    @staticmethod
    def finish(process):
        status, output, errors = _wait(process)
        assert status == 0, errors
        return [json.loads(line) for line in output.splitlines()]


def _wait(process):
    with process:
        try:
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode, output, errors
