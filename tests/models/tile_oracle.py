"""The oracle for Gemma 3 and Nemotron, which both encode square tiles and count positions in 1D."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from tests.models.qwen.asking import logprobs, processor_flag
from tests.support.command import run_json


def randomize(model, centre_of_norms=1.0):
    """Draws weights that are large enough for every part of the model to affect its answer."""
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        if parameter.dim() > 1:
            parameter.data.normal_(std=parameter[0].numel() ** -0.5)
        else:
            parameter.data.normal_(centre_of_norms if name.endswith("weight") else 0, 0.3)
    return model.eval()


@dataclass(frozen=True)
class Item:
    file: Path
    times: list  # Empty for an image.
    tiles: torch.Tensor  # (tiles, side, side, 3) bytes: the very pixels that Stillframe takes.
    features: torch.Tensor  # (tiles, tokens, width)
    kept: list

    @property
    def embeddings(self):
        return self.features.flatten(0, 1)[self.kept]

    def keeping(self, kept):
        return replace(self, kept=sorted(map(int, kept)))


class Oracle:
    """A subclass provides `encode`, `token_ids`, `logits`, `embed` and `media_token`."""

    def __init__(self, folder):
        self.folder = folder

    def item(self, file, **options):
        with tempfile.TemporaryDirectory() as folder:
            flags = ("--model", self.folder, "--save-frames", folder, *processor_flag(**options))
            times = run_json("inspect", file, *flags).get("times") or []
            pictures = [np.asarray(Image.open(each)) for each in sorted(Path(folder).iterdir())]
        tiles = torch.from_numpy(np.stack(pictures))
        with torch.no_grad():
            features = torch.stack([self.encode(tile) for tile in tiles])
        return Item(file, times, tiles, features, list(range(features.shape[:2].numel())))

    def in_prompt_order(self, items):
        return items

    @torch.no_grad()
    def gap(self, items, question, reply, **options):
        """The largest difference between a reply's top logprobs and the oracle's."""
        steps = logprobs(reply)
        ids = torch.tensor(self.token_ids(items, question, **options))
        stays = ids != self.media_token
        places = (~stays).nonzero()[:, 0]
        items = self.in_prompt_order(items)
        sizes = [item.features.shape[:2].numel() for item in items]
        for item, own in zip(items, places.split(sizes), strict=True):
            stays[own[item.kept]] = True
        assert reply["usage"]["prompt_tokens"] == stays.sum()

        ids = torch.cat([ids[stays], torch.tensor([token_id(step) for step in steps])])[:-1]
        is_media = (ids == self.media_token) & (torch.arange(len(ids)) < stays.sum())
        embeddings = self.embed(ids)
        if items:
            embeddings[is_media] = torch.cat([item.embeddings for item in items])
        gaps = []
        logprobs_of_steps = self.logits(embeddings, is_media)[-len(steps) :].log_softmax(-1)
        for step, expected in zip(steps, logprobs_of_steps, strict=True):
            top = step["top_logprobs"]
            actual = torch.tensor([entry["logprob"] for entry in top])
            gaps.append(actual - expected[list(map(token_id, top))])
            gaps.append(actual - expected.topk(len(top)).values)
        return float(torch.cat(gaps).abs().max())


def token_id(entry):
    return int(entry["token"].removeprefix("token_id:"))
