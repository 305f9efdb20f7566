"""What Gemma 3 and Nemotron share: a prompt's media are square tiles, and positions are indices."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from tests.models.qwen.asking import logprobs, processor_flag
from tests.support.command import run_json


def randomize(model, centre_of_norms=1.0):
    """Large enough that every part of a model shows in its answer."""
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
    def rows(self):
        return self.features.flatten(0, 1)[self.kept]

    def keeping(self, kept):
        return replace(self, kept=sorted(map(int, kept)))


class Oracle:
    """A family gives `encode`, `token_ids`, `logits`, `embed` and `media_token`."""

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
        """The largest distance of a reply's top log-probabilities from ours, along its answer."""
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
        rows = self.embed(ids)
        if items:
            rows[is_media] = torch.cat([item.rows for item in items])
        gaps = []
        for step, ours in zip(steps, self.logits(rows, is_media)[-len(steps) :], strict=True):
            top, ours = step["top_logprobs"], ours.log_softmax(0)
            theirs = torch.tensor([entry["logprob"] for entry in top])
            gaps += [theirs - ours[list(map(token_id, top))], theirs - ours.topk(len(top)).values]
        return float(torch.cat(gaps).abs().max())


def token_id(entry):
    return int(entry["token"].removeprefix("token_id:"))
