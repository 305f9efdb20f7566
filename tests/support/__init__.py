"""Helpers that several folders of tests share. The benchmarks use some of them too."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DEFAULT_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
