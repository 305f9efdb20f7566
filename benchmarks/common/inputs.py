"""The clips, the model and the question that the benchmarks use by default."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks import BUILD, ROOT
from tests.support import DEFAULT_MODEL

QUESTION = "What happens?"


def default_model_folder(*more_patterns: str) -> Path:
    """The default model in Hugging Face's cache. It is downloaded if it is not there."""
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.safetensors", *more_patterns]
    return Path(snapshot_download(DEFAULT_MODEL, allow_patterns=patterns))


def ffmpeg(*arguments: object, output: Path) -> Path:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments), output], check=True)
    return output


def drawn_clip(seconds: int = 140) -> Path:
    """A ball that bounces in front of a fixed camera. The file is kept in build/clips."""
    clip = BUILD / "clips" / f"{seconds}-seconds.mp4"
    if not clip.exists():
        unfinished = clip.with_suffix(".part.mp4")
        subprocess.run([ROOT / "scripts" / "draw-clip", str(seconds), unfinished], check=True)
        unfinished.rename(clip)
    return clip


def pattern_clip(file: Path, size: str, seconds: float) -> Path:
    """FFmpeg's moving test pattern. A size is written as in "448x448"."""
    source = f"testsrc2=size={size}:rate=10:duration={seconds}"
    return ffmpeg("-f", "lavfi", "-i", source, "-pix_fmt", "yuv420p", output=file)


def require_frames(clip: Path, video_report: Any, frames: int) -> None:
    """Stops unless a response shows that `frames` frames were sampled: a clip may be too short."""
    if (sampled := len(video_report["times"])) != frames:
        sys.exit(f"{clip}: gives {sampled} frames, and this benchmark needs {frames}")
