"""Pillow images, arrays and tensors as the bytes that the engine takes."""

import io
import os
import threading
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

from stillframe._native import core

CHANNELS = (1, 3, 4)

# Pillow loads an image lazily and not thread-safely, and several prompts may share one image.
_reading = threading.Lock()


def of_picture(picture: Any, name: str) -> NDArray[np.uint8]:
    """[height, width, 3 or 4]"""
    try:
        if isinstance(picture, str | os.PathLike):
            with Image.open(os.fspath(picture).removeprefix("file://")) as image:
                return np.asarray(_as_shown(image, name))
        if isinstance(picture, Image.Image):
            return np.asarray(_as_shown(picture, name))
    except OSError as error:
        raise core.Error(f"{name}: {error}") from None
    array = _to_array(picture, name)
    if array.ndim not in {2, 3}:
        raise core.Error(f"{name}: an image has two or three axes, not the shape {array.shape}")
    return np.asarray(_to_bytes(np.atleast_3d(array)[None], name)[0])


def of_frames(frames: Any, name: str) -> NDArray[np.uint8]:
    """[frames, height, width, 3 or 4]"""
    if isinstance(frames, list | tuple):
        if not frames:
            raise core.Error(f"{name}: has no frames")
        pictures = [of_picture(frame, f"{name}, frame {i}") for i, frame in enumerate(frames)]
        if len({picture.shape for picture in pictures}) > 1:
            raise core.Error(f"{name}: its frames differ in size, or in having transparency")
        return np.stack(pictures)
    array = _to_array(frames, name)
    if array.ndim != 4:
        raise core.Error(f"{name}: a video has four axes, not the shape {array.shape}")
    return _to_bytes(array, name)


def _as_shown(image: Image.Image, name: str) -> Image.Image:
    """Turns the image upright and converts it to sRGB, as the engine does with a file."""
    with _reading:
        image.load()
        try:
            image = ImageOps.exif_transpose(image)
        except SyntaxError:  # Pillow raises this for broken EXIF data, which viewers ignore.
            image = image.copy()
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in {"I", "F"}:
        raise core.Error(f"{name}: its mode {image.mode} has no black or white; convert it to L")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode in {"RGB", "RGBA", "CMYK"} and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        with suppress(ImageCms.PyCMSError):  # A viewer ignores a broken profile too.
            mapped = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode)
            image = mapped or image
    return image.convert(mode)


def _to_array(value: Any, name: str) -> NDArray[Any]:
    if not hasattr(value, "__array__") and not isinstance(value, list | tuple):
        raise core.Error(f"{name}: is a {type(value).__name__}; give a path, bytes or pixels")
    if hasattr(value, "detach"):  # A tensor, which may be on a GPU, or of a type that NumPy lacks.
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value
    return np.asarray(value)


def _to_bytes(frames: NDArray[Any], name: str) -> NDArray[np.uint8]:
    """Takes four axes, with the channels second or last, and gives uint8 with them last."""
    if frames.size == 0:
        raise core.Error(f"{name}: has no pixels")
    if frames.shape[3] not in CHANNELS and frames.shape[1] in CHANNELS:
        frames = frames.transpose(0, 2, 3, 1)
    if frames.shape[3] not in CHANNELS or frames.dtype.kind not in "fiu":
        raise core.Error(f"{name}: must be numbers in 1, 3 or 4 channels")
    if frames.dtype != np.uint8:
        frames = _round(frames, name)
    return np.ascontiguousarray(frames.repeat(3, axis=3) if frames.shape[3] == 1 else frames)


def _round(frames: NDArray[Any], name: str) -> NDArray[np.uint8]:
    # Resizing overshoots a little. Levels from 0 to 1, or normalised ones, would come out black.
    least, most = frames.min(), frames.max()
    is_scaled = frames.dtype.kind == "f" and (
        0 < most <= 1 or (most < 4 and (frames % 1).any()) or (most < 32 and least < -1)
    )
    if is_scaled or not -64 <= least <= most <= 320:
        raise core.Error(f"{name}: its levels run from {least:g} to {most:g}, and not up to 255")
    rounded = np.empty(frames.shape, np.uint8)
    for index, frame in enumerate(frames):
        rounded[index] = frame.round().clip(0, 255)
    return rounded
