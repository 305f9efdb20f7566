"""A watch's probabilities, beside transformers and across families."""

import math
import statistics

import numpy as np
import pytest
import torch
from PIL import Image

from tests.media.driver import ffmpeg
from tests.models.gemma.tiny_gemma import save_tiny_gemma
from tests.models.nemotron.tiny_nemotron import save_tiny_nemotron
from tests.models.smolvlm.tiny_smolvlm import TILE
from tests.support.cameras import RunningWatch
from tests.support.drawing import texture

QUESTIONS = ["Is there a cat?", "Is <image> the end_of_utterance?", "Does a red car drive past?"]
DECOYS = ["Is there a giraffe?", "Is there a piano?", "Is there a pizza?"]
INSTRUCTION = "\nAnswer the question using a single word or phrase.\nAnswer yes or no."


def probabilities(model, clip, questions, *flags):
    """The highest for each question."""
    asked = [word for question in questions for word in ("--when", question)]
    usual = ("--model", model, "--dtype", "float32", "--threshold", 1e-30)
    with RunningWatch(clip, *usual, *asked, *flags) as running:
        status, errors = running.finish()
    assert status == 0, errors
    return [event["probability"] for event in running.events if event["event"] == "end"]


def log_odds(oracle, picture, question):
    inputs = oracle.prepare([picture], question + INSTRUCTION, do_image_splitting=False)
    with torch.inference_mode():
        logits = oracle.model(**oracle.with_pixels(inputs["input_ids"], [picture])).logits[0, -1]

    def mass(word):
        spellings = [space + each for space in ("", " ") for each in (word, word.lower())]
        return logits[[oracle.processor.tokenizer.encode(s)[0] for s in spellings]].logsumexp(0)

    return float(mass("Yes") - mass("No"))


def test_the_probabilities_follow_from_transformers_logits(tiny_model, tiny_oracle, tmp_path):
    Image.fromarray(texture((TILE, TILE))).save(frame := tmp_path / "frame.png")
    Image.fromarray(np.full((TILE, TILE, 3), 128, np.uint8)).save(grey := tmp_path / "grey.png")
    ffmpeg("-loop", 1, "-i", frame, "-t", 2, "-c:v", "png", clip := tmp_path / "clip.mkv")
    questions = QUESTIONS[::2]

    neutral, level = (
        statistics.median(log_odds(tiny_oracle, picture, decoy) for decoy in DECOYS)
        for picture in (grey, frame)
    )
    expected = []
    for question in questions:
        own, blank = (log_odds(tiny_oracle, picture, question) for picture in (frame, grey))
        lead = own - blank - 0.75 * (level - neutral)
        margin = min(lead - 0.5 * np.clip(lead, -0.5, 1) - 1.2, own + np.clip(neutral + 6, 0, 4))
        expected.append(1 / (1 + math.exp(-2.5 * margin)))
    assert min(expected) > 0.005
    assert probabilities(tiny_model, clip, questions) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl", "qwen3_vl", "gemma", "nemotron"])
def test_a_question_that_shares_the_picture_gets_what_it_would_alone(
    long_model_of, scene, tmp_path, family
):
    save = {"gemma": save_tiny_gemma, "nemotron": save_tiny_nemotron}.get(family)
    model = save(tmp_path) if save else long_model_of(family)
    flags = ("--end", 10, "--describe", "What?", "--max-tokens", 2)
    together = probabilities(model, scene, QUESTIONS, *flags)
    alone = [probabilities(model, scene, [question], *flags)[0] for question in QUESTIONS]
    assert together == pytest.approx(alone, abs=0.002)
    assert max(together) > 0.005
