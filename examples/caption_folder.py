"""Captions every video under a folder, on Ray, and writes the captions to Parquet.

Every node must be able to read the folder and to write the output.
"""

import argparse
from pathlib import Path

import ray.data

import stillframe.ray

SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mts", ".ts", ".webm"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2, help="for each worker")
    arguments = parser.parse_args()

    files = (file for file in arguments.folder.rglob("*") if file.suffix.lower() in SUFFIXES)
    rows = [{"video": str(file.resolve()), "question": "Describe this video."} for file in files]
    if not rows:
        parser.error(f"{arguments.folder} holds no videos")
    captions = stillframe.ray.answer(
        ray.data.from_items(rows),
        workers=arguments.workers,
        threads=arguments.threads,
        model=arguments.model,
        num_frames=16,
    )
    captions.write_parquet(str(arguments.output.resolve()))


if __name__ == "__main__":
    main()
