"""transformers in float32, given the tokens and the positions that `rules` chooses."""

import copy
from dataclasses import dataclass, replace

import torch
from PIL import Image
from torchcodec.decoders import VideoDecoder
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.video_utils import VideoMetadata

from tests.models.qwen.rules import evs_kept, mrope_positions, pool_2x2
from tests.support.oracle import VIDEO_SUFFIXES, Oracle

QUESTION = "What happens?"
MERGE = 2  # A token merges 2 x 2 patches.
FRAMES_PER_GROUP = 2


@dataclass(frozen=True)
class Item:
    """An image or a video, encoded."""

    kind: str
    grid: tuple[int, int, int]
    slots: torch.Tensor  # Where each token of the grid lies in the unpruned prompt.
    kept: list[int]  # Indices into the grid.
    features: torch.Tensor  # A row for each kept token: its embedding, then any DeepStack levels.
    times: list[float]  # Of a video's sampled frames, in seconds.

    @property
    def groups_kept(self):
        return {index // (self.grid[1] * self.grid[2]) for index in self.kept}

    def after_evs(self, rate):
        kept = evs_kept(self.features, self.grid, rate)
        return replace(self, kept=kept, features=self.features[kept])

    def after_pooling(self):
        kept, means = pool_2x2(self.features, self.grid)
        return replace(self, kept=kept, features=means)


@dataclass(frozen=True)
class Prompt:
    """Pruning changes only the items: the rest always describes the unpruned prompt."""

    processed: dict  # What transformers' processor returned.
    positions: torch.Tensor  # (3, tokens)
    items: list[Item]

    @property
    def ids(self):
        return self.processed["input_ids"][0]

    @property
    def kept(self):
        """A mask of the tokens that reach the decoder."""
        mask = torch.ones_like(self.ids, dtype=torch.bool)
        for item in self.items:
            mask[item.slots] = False
            mask[item.slots[item.kept]] = True
        return mask

    @property
    def videos(self):
        return [item for item in self.items if item.kind == "video"]

    def with_evs(self, rate):
        items = [item.after_evs(rate) if item.kind == "video" else item for item in self.items]
        return replace(self, items=items)

    def with_pooled_images(self):
        items = [item.after_pooling() if item.kind == "image" else item for item in self.items]
        return replace(self, items=items)


def kind_of(file):
    return "video" if file.suffix in VIDEO_SUFFIXES else "image"


def sample_video(video_processor, file, fps, num_frames):
    """The frames that transformers picks, and their metadata."""
    decoder = VideoDecoder(file)
    metadata = VideoMetadata(total_num_frames=len(decoder), fps=decoder.metadata.average_fps)
    sampler = copy.copy(video_processor)
    sampler.max_frames = min(sampler.max_frames, num_frames or len(decoder), len(decoder))
    if sampler.max_frames == 1:  # transformers takes no less than a pair.
        metadata.frames_indices = [0] * FRAMES_PER_GROUP
    else:
        metadata.frames_indices = sampler.sample_frames(metadata, fps=fps).tolist()
    return decoder.get_frames_at(metadata.frames_indices).data, metadata


def process(processor, files, question=QUESTION, fps=2, num_frames=None, size=None):
    """The processor's output, and each video's metadata."""
    content = [*({"type": kind_of(file)} for file in files), {"type": "text", "text": question}]
    text = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    images = [Image.open(file) for file in files if kind_of(file) == "image"]
    videos = [
        sample_video(processor.video_processor, file, fps, num_frames)
        for file in files
        if kind_of(file) == "video"
    ]
    metadata = [entry for _, entry in videos]

    def limits(part):
        return {"size": {**dict(part.size), **(size or {})}}

    processed = processor(
        text=[text],
        images=images or None,
        videos=[frames for frames, _ in videos] or None,
        images_kwargs=limits(processor.image_processor),
        videos_kwargs={
            **limits(processor.video_processor),
            "do_sample_frames": False,
            "video_metadata": copy.deepcopy(metadata),  # Qwen3-VL pads the indices in place.
        },
        return_tensors="pt",
    )
    return dict(processed), metadata


class QwenOracle(Oracle):
    def prompt(self, files, **options):
        """The unpruned prompt, straight from the files. The options are those of `process`."""
        processed, metadata = process(self.processor, files, **options)
        config = self.model.config
        pads = torch.tensor([config.image_token_id, config.video_token_id])
        is_visual = torch.isin(processed["input_ids"][0], pads)

        encoded = {
            "image": self._encode(processed, "pixel_values", "image_grid_thw"),
            "video": self._encode(processed, "pixel_values_videos", "video_grid_thw"),
        }
        slots = is_visual.nonzero().flatten()
        items, blocks = [], []
        for kind in map(kind_of, files):
            grid, features = next(encoded[kind])
            count = len(features)
            video = metadata.pop(0) if kind == "video" else None
            times = [index / video.fps for index in video.frames_indices] if video else []
            items.append(Item(kind, grid, slots[:count], list(range(count)), features, times))
            blocks += self._blocks(grid, video)
            slots = slots[count:]
        return Prompt(processed, mrope_positions(is_visual.tolist(), blocks), items)

    def gap(self, prompt, completion):
        """`logprob_gap` on the kept tokens, each at its unpruned position."""
        steps = len(completion["choices"][0]["logprobs"]["content"])
        answer = prompt.positions.max() + 1 + torch.arange(steps - 1)
        positions = torch.cat([prompt.positions[:, prompt.kept], answer.expand(3, -1)], dim=1)
        inputs = {
            "input_ids": prompt.ids[prompt.kept][None],
            "position_ids": positions[:, None],
            "mm_encoder_outputs": {
                kind: self._encoder_output([item for item in prompt.items if item.kind == kind])
                for kind in {item.kind for item in prompt.items}
            },
        }
        return self.logprob_gap(inputs, completion)

    def transformers_positions(self, prompt):
        """Those that the model would choose if it were given none."""
        return self.model.model.get_rope_index(**prompt.processed)[0][:, 0]

    def _encode(self, processed, pixels_key, grids_key):
        """Yields the grid and the features of each item of one kind."""
        grids = processed[grids_key]
        for pixels, grid in zip(
            processed[pixels_key].split(grids.prod(dim=1).tolist()), grids, strict=True
        ):
            with torch.no_grad():
                output = self.model.model.visual(pixels, grid_thw=grid[None])
            levels = [output.pooler_output, *output.get("deepstack_features", [])]
            groups, rows, columns = grid.tolist()
            yield (groups, rows // MERGE, columns // MERGE), torch.cat(levels, dim=1)

    def _encoder_output(self, items):
        width = self.model.config.text_config.hidden_size
        main, *deepstack = torch.cat([item.features for item in items]).split(width, dim=1)
        output = BaseModelOutputWithPooling(pooler_output=(main,))
        output.deepstack_features = [(level,) for level in deepstack]
        return output

    def _blocks(self, grid, video):
        """An item's runs of visual tokens, as `mrope_positions` takes them."""
        groups, rows, columns = grid
        config = self.model.config
        if video is None or config.model_type.startswith("qwen3"):
            return [([0], rows, columns)] * groups
        if config.model_type == "qwen2_vl":
            return [(range(groups), rows, columns)]
        sampled_fps = len(video.frames_indices) / video.total_num_frames * video.fps
        seconds, ticks = FRAMES_PER_GROUP / sampled_fps, config.vision_config.tokens_per_second
        return [([int(group * seconds * ticks) for group in range(groups)], rows, columns)]
