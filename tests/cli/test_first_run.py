"""What `make run` asks has a true answer, on real weights."""

import os
import re
import subprocess

import pytest

from tests.support import ROOT
from tests.support.command import run

INSTRUCTION_SETS = ["avx512-vnni", "avx-vnni", "avx512", "avx2", "i8mm", "dotprod", "neon"]
INSTRUCTION_SETS += [pytest.param("portable", marks=pytest.mark.slow)]
COLOURS = {"red", "blue", "green", "black", "purple", "orange", "yellow", "brown", "white"}

pytestmark = pytest.mark.real_weights


def question():
    return re.search(r"^DEMO_QUESTION := (.*)$", (ROOT / "Makefile").read_text(), re.M)[1]


def draw_truck(folder, *scene):
    clip = folder / "truck.mp4"
    subprocess.run([ROOT / "scripts" / "draw-truck", clip, *map(str, scene)], check=True)
    return clip


def ask(model, clip, instruction_set=""):
    environment = os.environ | {"STILLFRAME_CPU_ISA": instruction_set}
    result = run("ask", clip, question(), "--model", model, env=environment)
    if "this processor runs" in result.stderr:
        pytest.skip(f"this processor lacks {instruction_set}")
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def assert_true_of(answer, text, colour):
    assert text.lower() in answer.lower()
    words = set(re.findall(r"[a-z]+", answer.lower()))
    assert "truck" in words
    assert words & COLOURS <= {colour, "white"}  # The letters are white.


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
def test_on_each_instruction_set(real_model, truck, instruction_set):
    answer = ask(real_model, truck, instruction_set)
    assert_true_of(answer, "FRESH BREAD", "red")
    assert "red" in answer.split()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "colour", "second"),
    [
        ("FAST MAIL", "green", 0.3),
        ("FLOWERS", "blue", 0.8),
        ("COLD MILK", "purple", 1.2),
        ("BOOKS", "black", 1.9),
        ("DEPOT 17", "red", 2.4),
        ("HOT SOUP", "blue", 2.9),
    ],
)
def test_on_other_trucks(real_model, tmp_path, text, colour, second):
    clip = draw_truck(tmp_path, text, colour, second)
    assert_true_of(ask(real_model, clip), text, colour)
