"""A watch's probabilities, beside transformers and across families."""

import math

import numpy as np
import pytest
import torch
from PIL import Image

from tests.media.driver import ffmpeg
from tests.models.gemma.tiny_gemma import save_tiny_gemma
from tests.models.gemma.tiny_gemma4 import save_tiny_gemma4
from tests.models.nemotron.tiny_nemotron import save_tiny_nemotron
from tests.models.smolvlm.tiny_smolvlm import TILE
from tests.support.cameras import RunningWatch
from tests.support.drawing import texture

QUESTIONS = ["Is there a cat?", "Is <image> the end_of_utterance?", "Does a red car drive past?"]
DECOYS = ["Is there a giraffe?", "Is there a piano?", "Is there a pizza?"]
CAPTION = "Describe this image in one short sentence."
INSTRUCTION = "\nAnswer the question using a single word or phrase.\nAnswer yes or no."


def probabilities(model, clip, questions, *flags):
    """The highest for each question."""
    asked = [word for question in questions for word in ("--when", question)]
    usual = ("--model", model, "--dtype", "float32", "--threshold", 1e-30)
    with RunningWatch(clip, *usual, *asked, *flags) as running:
        status, errors = running.finish()
    assert status == 0, errors
    return [event["probability"] for event in running.events if event["event"] == "end"]


def logprobs(oracle, picture, prompt, answer=""):
    """After the prompt and after each token of the answer: [1 + tokens, vocabulary]."""
    ids = oracle.prepare([picture], prompt, do_image_splitting=False)["input_ids"]
    forced = torch.tensor([oracle.processor.tokenizer.encode(answer)], dtype=torch.long)
    with torch.inference_mode():
        logits = oracle.model(**oracle.with_pixels(torch.cat([ids, forced], 1), [picture])).logits
    return logits[0, ids.shape[1] - 1 :].log_softmax(-1)


def log_odds(oracle, picture, question):
    [row] = logprobs(oracle, picture, question + INSTRUCTION)

    def mass(word):
        spellings = [space + each for space in ("", " ") for each in (word, word.lower())]
        return row[[oracle.processor.tokenizer.encode(s)[0] for s in spellings]].logsumexp(0)

    return float(mass("Yes") - mass("No"))


def naming(oracle, picture, name):
    rows = logprobs(oracle, picture, CAPTION, f" There is a {name}")
    tokens = oracle.processor.tokenizer.encode(f" {name}")
    return sum(
        float(row[token]) for row, token in zip(rows[-1 - len(tokens) : -1], tokens, strict=True)
    )


def test_the_probabilities_follow_from_transformers_logits(tiny_model, tiny_oracle, tmp_path):
    Image.fromarray(texture((TILE, TILE))).save(frame := tmp_path / "frame.png")
    Image.fromarray(np.full((TILE, TILE, 3), 128, np.uint8)).save(grey := tmp_path / "grey.png")
    ffmpeg("-loop", 1, "-i", frame, "-t", 2, "-c:v", "png", clip := tmp_path / "clip.mkv")

    def on_both(measure, text):
        return np.array([measure(tiny_oracle, picture, text) for picture in (frame, grey)])

    decoys = np.median([on_both(log_odds, decoy) for decoy in DECOYS], axis=0)
    lead = (on_both(log_odds, "Is the door open?") - 0.75 * decoys) @ [1, -1]
    by_decoys = 2.5 * (lead - 0.5 * np.clip(lead, -0.5, 1) - 1.2)
    lead = on_both(log_odds, "Is there a red car?") @ [1, -1]
    by_naming = 1.5 * (lead + 0.75 * on_both(naming, "red car") @ [1, -0.5])

    # Probabilities are rounded, so each is found by the thresholds that it does and does not pass.
    for question, expected in (
        ("Is the door open?", by_decoys),
        ("Do you see a red car?", by_naming),
    ):
        for offset, events in ((-0.01, 1), (0.01, 0)):
            threshold = 1 / (1 + math.exp(-expected - offset))
            assert (
                len(probabilities(tiny_model, clip, [question], "--threshold", threshold)) == events
            )


@pytest.mark.parametrize(
    "family", ["smolvlm", "qwen2_5_vl", "qwen3_vl", "qwen3_5", "gemma", "gemma4", "nemotron"]
)
def test_a_question_that_shares_the_picture_gets_what_it_would_alone(
    long_model_of, scene, tmp_path, family
):
    save = {
        "gemma": save_tiny_gemma,
        "gemma4": save_tiny_gemma4,
        "nemotron": save_tiny_nemotron,
    }.get(family)
    model = save(tmp_path) if save else long_model_of(family)
    flags = ("--end", 10, "--describe", "What?", "--max-tokens", 2)
    together = probabilities(model, scene, QUESTIONS, *flags)
    alone = [probabilities(model, scene, [question], *flags)[0] for question in QUESTIONS]
    assert together == pytest.approx(alone, abs=0.002)
    assert max(together) > 0.005
