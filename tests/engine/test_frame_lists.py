"""A video sent as `data:video/jpeg`, against the oracle on the same frames."""

import base64
import io
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image
from transformers.video_utils import VideoMetadata

from tests.engine.traffic import oracle_prompt, probe, serve
from tests.models.qwen.asking import assert_agrees
from tests.models.qwen.oracle import QUESTION
from tests.support.drawing import drifting


@pytest.fixture(scope="module", params=["qwen2_5_vl", "qwen3_vl"])
def family(request):
    return request.param


@pytest.fixture(scope="module")
def server(model_of, family):
    with serve(model_of(family)) as server:
        yield server


def jpeg(frame):
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG")
    return file.getvalue()


def prompt_of_frames(oracle, jpegs, metadata, rate):
    pixels = np.stack([np.asarray(Image.open(io.BytesIO(data))) for data in jpegs])
    sampled = torch.from_numpy(pixels).permute(0, 3, 1, 2), metadata
    with mock.patch("tests.models.qwen.oracle.sample_video", return_value=sampled):
        return oracle_prompt(oracle, [Path("frames.mp4"), QUESTION], rate)


@pytest.mark.parametrize("rate", [0, 0.5])
@pytest.mark.parametrize(
    ("sent", "used", "timing"),
    [
        (2, 2, {}),
        (3, 3, {}),
        (6, 6, {"fps": 3}),
        (7, 7, {"fps": 0.5}),
        (5, 5, {"fps": 10, "frames_indices": [0, 7, 15, 22, 30], "total_num_frames": 38}),
        (
            4,
            4,
            {"fps": 25, "frames_indices": [3, 30, 60, 90], "total_num_frames": 100, "duration": 4},
        ),
        (9, 5, {"num_frames": 5}),
        (34, 34, {}),
    ],
)
def test_frames_are_used_as_they_are(server, oracle_of, family, sent, used, timing, rate):
    jpegs = list(map(jpeg, drifting(sent, seed=sent)))
    url = "data:video/jpeg;base64," + ",".join(base64.b64encode(data).decode() for data in jpegs)
    part = {"type": "video_url", "video_url": {"url": url}}
    reply = server.chat(
        probe(part, QUESTION, media_io_kwargs={"video": timing}, video_pruning_rate=rate)
    )
    metadata = VideoMetadata(
        total_num_frames=timing.get("total_num_frames", used),
        fps=timing.get("fps", 1),
        frames_indices=timing.get("frames_indices", list(range(used))),
    )
    oracle = oracle_of(family)
    assert_agrees(oracle, prompt_of_frames(oracle, jpegs[:used], metadata, rate), reply)
    assert bool(reply["stillframe"]["warnings"]) == (used < sent)
