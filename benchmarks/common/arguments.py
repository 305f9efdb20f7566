"""Command-line arguments that several subcommands take."""

import argparse
import os
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
MEDIA_FILE = os.environ.get("MEDIA_FILE") or None  # `make bench FILE=clip.mp4` sets it.


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text}: no such file")
    return Path(text).resolve()


def add_clip(parser: argparse.ArgumentParser, description: str) -> None:
    """Adds `clip`, which is None if the subcommand is to draw its own."""
    description += "; by default $MEDIA_FILE, or else a drawn clip"
    parser.add_argument("clip", type=existing_file, nargs="?", default=MEDIA_FILE, help=description)


def add_files(parser: argparse.ArgumentParser, description: str) -> None:
    """Adds `files`, which is empty if the subcommand is to draw its own."""
    description += "; by default $MEDIA_FILE, or else a drawn clip"
    default = [Path(MEDIA_FILE)] if MEDIA_FILE else []
    parser.add_argument("files", type=existing_file, nargs="*", default=default, help=description)
