"""Runs the `stillframe` command from build/bin, or from the folder in STILLFRAME_BIN."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tests.support import ROOT

BIN_FOLDER = Path(os.environ.get("STILLFRAME_BIN", ROOT / "build" / "bin"))
PROGRAM = BIN_FOLDER.resolve() / "stillframe"


def with_plugins(**variables: object) -> dict[str, str]:
    """An environment in which installed plugins are loaded, with these variables set."""
    inherited = {name: value for name, value in os.environ.items() if name != "STILLFRAME_PLUGINS"}
    return inherited | {name: str(value) for name, value in variables.items()}


def run(
    *arguments: object, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, *map(str, arguments)], capture_output=True, text=True, env=env, check=False
    )


def run_json(*arguments: object) -> Any:
    result = run(*arguments, "--json")
    if result.returncode != 0:
        raise RuntimeError(f"exit status {result.returncode}: {result.stderr}")
    return json.loads(result.stdout)


def refusal(*arguments: object, status: int = 1, env: Mapping[str, str] | None = None) -> str:
    """Runs a command that must fail, and returns the one line that it prints."""
    result = run(*arguments, env=env)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    [line] = result.stderr.splitlines()
    return line
