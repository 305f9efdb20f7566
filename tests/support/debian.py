"""For tests that need a program which conda-forge does not have."""

import os

import pytest


def require_debian(program: str) -> None:
    if os.environ.get("STILLFRAME_PACKAGES") == "conda-forge":
        pytest.skip(f"conda-forge has no {program}")
