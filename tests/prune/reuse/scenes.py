"""Clips for each step of the rule, drawn at the size that a family's vision encoder takes."""

import subprocess
from dataclasses import dataclass

import numpy as np

from tests.support.drawing import texture

SLICES = 6


@dataclass(frozen=True)
class Stage:
    """Its scenes give the frame at a time, which is counted in slices."""

    columns: int
    rows: int
    patch: int
    frames_per_slice: int  # Also the frames a second at which the family samples them all.

    @property
    def patches(self):
        return self.columns * self.rows

    def frames(self, scene, slices=SLICES):
        times = np.arange(slices * self.frames_per_slice) / self.frames_per_slice
        return [getattr(self, scene)(time).round().clip(0, 255).astype("u1") for time in times]

    def save(self, file, frames):
        """Lossless, in RGB."""
        height, width, _ = frames[0].shape
        source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}"]
        source += ["-r", str(self.frames_per_slice), "-i", "-"]
        coding = ["-c:v", "libx264rgb", "-qp", "0", "-preset", "ultrafast", "-threads", "1"]
        command = ["ffmpeg", "-v", "error", *source, *coding, file]
        subprocess.run(command, input=np.stack(frames).tobytes(), check=True)
        return file

    def still(self, _):
        return self._background(0)

    def all_new(self, time):
        return self._background(int(2 * time))

    def moving(self, time):
        return self._with_thing(self._background(0), time)

    def shaking(self, time):
        """By whole and half pixels, and at last by more than is forgiven."""
        dy, dx = [(0, 0), (1, -2), (-0.5, 1), (2, 0.5), (0, -1.5), (7, 0)][int(time)]
        frame = self.moving(time)
        for axis, shift in enumerate((dy, dx)):
            size = frame.shape[axis]
            places = np.arange(size) + shift
            taken = (f(places).clip(0, size - 1).astype(int) for f in (np.floor, np.ceil))
            frame = sum(frame.take(indices, axis) for indices in taken) / 2
        return frame

    def blinking(self, time):
        """Single patches, which list fewer than a sixteenth; in a pair, in either frame alone."""
        frame = self._background(0)
        if time == 1:
            self._patches(frame, 0, 0)[:] = 255
        if time == 4 - 1 / self.frames_per_slice:
            self._patches(frame, self.rows - 1, self.columns - 1)[:] = 0
        return frame

    def drifting(self, time):
        """Too slowly to tell from one slice to the next. The slower patch is a neighbour."""
        frame = self._background(0) / 2
        self._patches(frame, 2, 3, 2)[:] += 5 * time
        self._patches(frame, 2, 5)[:] += 3 * time
        return frame

    def exposure_inside(self, time):
        gain = [1, 1.08, 0.93, 1.09, 1.03, 0.92][int(time)]
        return (140 + self._background(0) * 0.45) * gain

    def exposure_beyond(self, time):
        """Half of it is too dark to change, so that references of several exposures meet."""
        frame = self._background(0)
        frame[:, : frame.shape[1] // 2] /= 6
        return self._with_thing(frame, time) * [1, 1.07, 1.22, 1.3, 1.12, 0.95][int(time)]

    def cut(self, time):
        """The corner stays the same, and so only the fallback lists it."""
        frame = self._background(int(time >= 3))
        self._patches(frame, 0, 0, 3)[:] = self._patches(self._background(0), 0, 0, 3)
        return self._with_thing(frame, time)

    def four_fifths(self, time):
        """In Qwen, exactly the most that is listed without the fallback."""
        frame = self._background(0)
        top = slice((self.rows - 3) * self.patch)
        frame[top] = self._background(int(time >= 2))[top]
        return frame

    def lagging(self, time):
        """In a pair, a patch fits its reference in one frame, and the new exposure in the other."""
        frame = self.exposure_inside(min(time, 1))
        if time == 1:
            self._patches(frame, 3, 3)[:] = self._patches(self.exposure_inside(0), 3, 3)
        return frame

    def sharpening(self, time):
        """Stripes on a blank wall, which add their variance to the whole slice's by these steps."""
        # A little grain, or the outputs of blank patches would tie for the longest.
        frame = 128 + np.random.default_rng(0).integers(-1, 2, self._background(0).shape) * 1.0
        variance = [0, 1.2, 4.5, 6, 2.5, 0.3][int(time)]
        stripes = self._patches(frame, 3, 3)
        # Two pixels wide, since finer ones would not survive SmolVLM's resizing.
        signs = np.where(np.arange(len(stripes)) % 4 < 2, 1, -1)
        stripes += signs[:, None, None] * (variance * self.patches) ** 0.5
        return frame

    def faint(self, time):
        frame = self._background(0) // 2
        self._patches(frame, 3, 3)[2:-2, 2:-2] += 3 * (time >= 2)
        return frame

    def _background(self, seed):
        return texture((self.columns * self.patch, self.rows * self.patch), seed).astype(float)

    def _patches(self, frame, row, column, count=1):
        top, left, side = (round(length * self.patch) for length in (row, column, count))
        return frame[top : top + side, left : left + side]

    def _with_thing(self, frame, time):
        self._patches(frame, 3.3 + time % SLICES / 3, 0.4 + time % SLICES, 1.3)[:] = 250, 20, 20
        return frame


# Qwen's seven tokens by five end in ragged windows, and a sixteenth of them is no whole number.
STAGES = {
    "smolvlm": Stage(8, 8, 8, 1),
    "qwen2_vl": Stage(14, 10, 14, 2),
    "qwen2_5_vl": Stage(14, 10, 14, 2),
    "qwen3_vl": Stage(14, 10, 16, 2),
}
