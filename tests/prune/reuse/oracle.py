"""What each family should answer with reuse: `rule` on transformers' own modules."""

import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.models.qwen2_5_vl.modeling_qwen2_5_vl import get_vision_window_index
from transformers.video_utils import VideoMetadata

from tests.models.qwen import oracle as qwen
from tests.models.qwen.oracle import FRAMES_PER_GROUP, MERGE, QUESTION, QwenOracle, sample_video
from tests.models.qwen.rules import evs_kept
from tests.models.smolvlm.asking import saved_pictures
from tests.prune.reuse.rule import Rule, VisionEncoder, as_patches
from tests.support.oracle import Oracle

DOCUMENTED = Rule()


@dataclass(frozen=True)
class Expected:
    changed: torch.Tensor  # (slices, rows, columns) of patches, by step 1 alone.
    encoded: torch.Tensor  # Likewise.
    shown: torch.Tensor  # (slices, rows, columns) of tokens: those that `changed` keeps.
    features: torch.Tensor  # A row for each token.
    gap_with: Callable  # Of the kept tokens, their features, and a reply.

    @classmethod
    def of(cls, encoder, run, inputs, video, rule, gap_with):
        features, encoded = encoder.encode(run, inputs, rule.listed(video), rule)
        return cls(rule.changed(video), encoded, rule.shown(video, MERGE), features, gap_with)

    def kept(self, method, rate=0):
        if method == "evs":
            return evs_kept(self.features, self.shown.shape, rate)
        if method == "changed":
            return self.shown.flatten().nonzero()[:, 0].tolist()
        return list(range(len(self.features)))

    def gap(self, reply, method, rate=0):
        kept = self.kept(method, rate)
        return self.gap_with(kept, self.features[kept], reply)


class SmolReuseOracle:
    def __init__(self, model):
        self.folder, self.oracle = model, Oracle(model)
        self._inputs = functools.cache(self._inputs)

    def expect(self, file, rule=DOCUMENTED):
        model = self.oracle.model
        vision = model.model.vision_model
        frames, inputs = self._inputs(file)
        video = as_patches(frames, 1, vision.patch_size)
        attentions = [layer.self_attn for layer in vision.encoder.layers]
        encoder = VisionEncoder(
            [module for each in attentions for module in (each.k_proj, each.v_proj)],
            [vision.post_layernorm],
            torch.arange(video.shape[2] * video.shape[3]),
        )

        def run(pixels):
            return model.get_image_features(pixels[None, None]).pooler_output[0]

        def gap_with(kept, features, reply):
            ids = inputs["input_ids"][0]
            stays = ids != model.config.image_token_id
            stays[(~stays).nonzero()[kept, 0]] = True
            outputs = {"image": BaseModelOutputWithPooling(pooler_output=features[:, None])}
            pruned = {"input_ids": ids[stays][None], "mm_encoder_outputs": outputs}
            return self.oracle.logprob_gap(pruned, reply)

        return Expected.of(encoder, run, inputs["pixel_values"][0], video, rule, gap_with)

    def _inputs(self, file):
        """With Stillframe's pixels, since transformers resizes even a frame that fits."""
        ids = self.oracle.prepare([file], QUESTION)["input_ids"]
        with tempfile.TemporaryDirectory() as folder:
            pictures = saved_pictures(self.folder, [file], Path(folder))
            frames = np.stack([np.asarray(Image.open(picture)) for picture in pictures])
            return torch.from_numpy(frames), self.oracle.with_pixels(ids, pictures)


class QwenReuseOracle:
    """For frames of a size that needs no resizing."""

    def __init__(self, model):
        self.oracle = QwenOracle(model)

    def expect(self, file, rule=DOCUMENTED):
        return self._expect(*sample_video(self.oracle.processor.video_processor, file, 2, 0), rule)

    def expect_of_list(self, frames):
        indices = list(range(len(frames)))
        metadata = VideoMetadata(total_num_frames=len(frames), fps=1, frames_indices=indices)
        pixels = torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2)
        return self._expect(pixels, metadata, DOCUMENTED)

    def _expect(self, frames, metadata, rule):
        with mock.patch.object(qwen, "sample_video", return_value=(frames, metadata)):
            prompt = self.oracle.prompt([Path("frames.mp4")])
        visual = self.oracle.model.model.visual
        video = as_patches(frames.permute(0, 2, 3, 1), FRAMES_PER_GROUP, visual.config.patch_size)
        slices, _, rows, columns, _ = video.shape
        assert prompt.processed["video_grid_thw"].tolist() == [[slices, rows, columns]]
        grid = torch.tensor([[1, rows, columns]])

        tokens = torch.arange(rows * columns).view(rows, columns)
        tokens = tokens.unfold(0, MERGE, MERGE).unfold(1, MERGE, MERGE).reshape(-1, MERGE**2)
        if hasattr(visual, "window_size"):
            sizes = {"window_size": visual.window_size, "patch_size": visual.patch_size}
            tokens = tokens[get_vision_window_index(grid, spatial_merge_size=MERGE, **sizes)[0]]
        levels = [-1, *getattr(visual, "deepstack_visual_indexes", [])]
        encoder = VisionEncoder(
            [block.attn.qkv for block in visual.blocks],
            [visual.blocks[index] for index in levels],
            tokens.flatten(),
        )

        def run(pixels):
            output = visual(pixels, grid_thw=grid)
            return torch.cat([output.pooler_output, *output.get("deepstack_features", [])], dim=1)

        def gap_with(kept, features, reply):
            item = replace(prompt.items[0], kept=kept, features=features)
            return self.oracle.gap(replace(prompt, items=[item]), reply)

        inputs = prompt.processed["pixel_values_videos"].chunk(slices)
        return Expected.of(encoder, run, inputs, video, rule, gap_with)
