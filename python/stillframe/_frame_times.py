"""Works out the time of each frame, for a video that is given as frames."""

from collections.abc import Mapping
from typing import Any

from stillframe._native import core

DEFAULT_FPS = 2


def frame_options(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Finds `fps` and `do_sample_frames` in the arguments of an LLM or a prompt."""
    video = (fields.get("media_io_kwargs") or {}).get("video") or {}
    return {
        key: place[key]
        for place in (fields, video, fields.get("mm_processor_kwargs") or {})
        for key in ("fps", "do_sample_frames")
        if place.get(key) is not None
    }


def source_rate(count: int, metadata: Mapping[str, Any]) -> float | None:
    if "fps" in metadata:
        return float(metadata["fps"])
    total = metadata.get("total_num_frames", None if "frames_indices" in metadata else count)
    return float(total / metadata["duration"]) if total and metadata.get("duration") else None


def times_and_duration(
    name: str, count: int, metadata: Mapping[str, Any], fps: float
) -> tuple[list[float], float]:
    """Frames without indices are taken to be spread over the whole video."""
    if not fps > 0:
        raise core.Error(f"{name}: fps must be above 0, not {fps:g}")
    stated = round(metadata.get("duration", 0) * fps)
    total = float(metadata.get("total_num_frames", max(stated, count)))
    spread = (i * (total - 1) // max(count - 1, 1) for i in range(count))
    times = [float(index) / fps for index in metadata.get("frames_indices", spread)]
    if len(times) != count:
        raise core.Error(f"{name}: has {count} frames, and frames_indices {len(times)}")
    return times, max(total / fps, times[-1] + 1 / fps)
