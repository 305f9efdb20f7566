"""Stillframe's benchmarks. Run `python -m benchmarks --help` in the repository's root."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build"
