"""--help and docs/reference.md, which are both generated from the table of options."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.command import run

ROOT = Path(__file__).parents[2]
COMMANDS = [
    "ask",
    "watch",
    "chat",
    "inspect",
    "serve",
    "run-batch",
    "plan",
    "models",
    "platforms",
    "completion",
]


def test_the_reference_is_up_to_date():
    is_fresh = (ROOT / "docs/reference.md").read_text() == run("reference").stdout
    assert is_fresh, "regenerate it: build/bin/stillframe reference > docs/reference.md"


def test_the_overview_lists_the_commands():
    assert re.findall(r"^  ([a-z-]+)  ", run("--help").stdout, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_terminal_and_has_examples_that_parse(command):
    text = run(command, "--help").stdout
    assert max(map(len, text.splitlines())) <= 100
    examples = re.findall(rf"^  stillframe ({command}.*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        # Flags are read in order, so a wrong one is refused before --help is reached.
        assert run(*shlex.split(example), "--help").stdout == text


def test_every_option_that_an_error_names_is_in_the_reference():
    pattern = r'(?:fail_option\(|\.option = |\{"[a-z ,]+", )"([a-z]+(?:_[a-z]+)+)"[,}]'
    names = {
        name
        for file in (ROOT / "src").rglob("*.cpp")
        for statement in re.findall(r"(?:fail|remedies|warnings)[^;]*;", file.read_text())
        for name in re.findall(pattern, statement)
    }
    reference = run("reference").stdout.replace("-", "_")
    assert {"max_model_len", "num_frames"} <= names
    assert {name for name in names if not re.search(rf"[`._]{name}[` ]", reference)} == set()
