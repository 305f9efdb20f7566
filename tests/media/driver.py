"""The Python side of media_driver.cpp."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np


class RefusedError(Exception):
    def __init__(self, message, bytes_read):
        super().__init__(message)
        self.bytes_read = bytes_read


@dataclass
class Driver:
    program: Path
    scratch: Path

    def __call__(self, action, file, **options):
        """The reply, with "pictures" as [height, width, 3] arrays."""
        pixels_file = self.scratch / "pixels"
        request = json.dumps({"do": action, "file": str(file), **options})
        done = subprocess.run(
            [self.program, request, pixels_file], capture_output=True, text=True, timeout=120
        )
        assert (done.returncode, done.stderr) == (0, "")
        reply = json.loads(done.stdout)
        if "error" in reply:
            assert reply["error"].startswith(f"{file}: ")
            assert "\n" not in reply["error"]
            raise RefusedError(reply["error"], reply["bytes_read"])

        with pixels_file.open("rb") as pixels:
            reply["pictures"] = [
                np.fromfile(pixels, np.uint8, height * width * 3).reshape(height, width, 3)
                for width, height in reply["picture_sizes"]
            ]
        return reply


def difference(ours, theirs):
    ours, theirs = np.asarray(ours, np.int16), np.asarray(theirs, np.int16)
    assert ours.shape == theirs.shape
    return np.abs(ours - theirs)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)


def keep_start(file, fraction):
    content = file.read_bytes()
    file.write_bytes(content[: int(len(content) * fraction)])
