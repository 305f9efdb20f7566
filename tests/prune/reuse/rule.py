"""A plain implementation of the rule in docs/reuse.md, for the oracle.

A video's pixels are (slices, frames, rows, columns, values): levels of 255, patch by patch. A set
of patches is a (rows, columns) mask.
"""

import contextlib
import itertools
from dataclasses import dataclass

import torch
from torch.nn.functional import pad


def as_patches(frames, frames_per_slice, side):
    """From (frames, height, width, 3) bytes."""
    frames = torch.cat([frames, *[frames[-1:]] * (-len(frames) % frames_per_slice)])
    patches = frames.unfold(1, side, side).unfold(2, side, side).flatten(3)
    return patches.unflatten(0, (-1, frames_per_slice)).double()


def shifted(pixels, dy, dx):
    """One frame's patches, read at a shift in pixels. The picture's edges repeat."""
    rows, columns, values = pixels.shape
    side = round((values // 3) ** 0.5)
    picture = (
        pixels.unflatten(2, (3, side, side)).permute(0, 3, 1, 4, 2).flatten(0, 1).flatten(1, 2)
    )
    for axis, shift in enumerate((dy, dx)):
        size = picture.shape[axis]
        places = torch.arange(size) + int(shift // 1)
        near, far = (picture.index_select(axis, (places + i).clamp(0, size - 1)) for i in (0, 1))
        picture = near.lerp(far, shift % 1)
    return as_patches((picture[None] + 0.5).floor(), 1, side).view(rows, columns, values)


def level(pixels):
    return pixels.mean(dim=(0, 3)) + 8


def detail(pixels):
    return 4 + pixels.unflatten(3, (3, -1)).var(dim=4, correction=0).mean()


def with_neighbours(mask):
    wide = pad(mask, (1, 1, 1, 1))
    return mask | wide[:-2, 1:-1] | wide[2:, 1:-1] | wide[1:-1, :-2] | wide[1:-1, 2:]


def tokens_over(masks, merge):
    return masks.unfold(1, merge, merge).unfold(2, merge, merge).flatten(3).any(dim=3)


@dataclass(frozen=True)
class Rule:
    """Tests change the last four, to show that a clip depends on them."""

    threshold: float = 7
    gain_limit: float = 0.1
    detail_limit: float = 1.6
    summaries: bool = True
    undoes_shake: bool = True

    def changed(self, video):
        """Step 1 as the `changed` pruner applies it without reuse: a mask for each slice."""
        _, steadied = self._list(video)
        return self._follow(steadied, lambda changed, _: changed)[0]

    def listed(self, video):
        """Steps 1 to 3: a mask for each slice."""
        return self._list(video)[0]

    def _list(self, video):
        last_whole = video[0]

        def to_list(changed, pixels):
            nonlocal last_whole
            listed = with_neighbours(changed)
            ratio = detail(pixels) / detail(last_whole)
            is_unlike = listed.any() and max(ratio, 1 / ratio) > self.detail_limit
            if is_unlike or 5 * listed.sum() > 4 * listed.numel():
                last_whole = pixels
                return torch.ones_like(listed)
            return listed

        return self._follow(video, to_list, self.undoes_shake)

    def with_summaries(self, listed, lengths):
        """Step 4, on flat masks."""
        count = min(int(listed.sum()), len(listed) // 16) if self.summaries else 0
        longest = lengths.argsort(descending=True, stable=True)
        return listed.index_fill(0, longest[~listed[longest]][:count], True)

    def shown(self, video, merge):
        """Step 6: a mask of tokens for each slice."""
        tokens = tokens_over(self.listed(video), merge)
        tokens[-1] |= tokens[1:].any()
        return tokens

    def _follow(self, video, renewed_after, undoes_shake=False):
        """The masks, and the video as it was compared."""
        reference, seen = video[0], [video[0]]
        exposures = torch.ones_like(level(reference))
        masks = [torch.ones_like(exposures, dtype=torch.bool)]
        for raw in video[1:]:
            pixels = torch.stack([*map(self._steadied, raw, reference)]) if undoes_shake else raw
            seen.append(pixels)
            guesses = (level(pixels) / level(reference) * exposures).flatten()
            exposure = guesses.sort().values[len(guesses) // 2]
            gain = (exposure / exposures).clamp(1 - self.gain_limit, 1 + self.gain_limit)
            adjusted = (reference * gain[..., None] + 0.5).floor().clamp(max=255)
            changed = self._differs(pixels, reference) & self._differs(pixels, adjusted)
            masks.append(renewed := renewed_after(changed, pixels))
            reference = torch.where(renewed[..., None], pixels, reference)
            exposures = torch.where(renewed, exposure, exposures)
        return torch.stack(masks), torch.stack(seen)

    def _steadied(self, frame, reference):
        def errors(shift):
            return (shifted(frame, *shift) - reference).square().mean(dim=2).sqrt().flatten()

        differing = (errors((0, 0)) > self.threshold).nonzero()[:, 0]
        if len(differing) < 16:
            return frame
        sample = differing[torch.arange(24) * len(differing) // 24]
        best = (0, 0)
        for step in (2, 1, 0.5, 0.25):
            around = itertools.product(*((at - step, at, at + step) for at in best))
            best = min(
                [best, *around],
                key=lambda at: errors(at)[sample].clamp(max=4 * self.threshold).sum(),
            )
        still_differs = errors(best) > self.threshold
        if len(differing) - still_differs.sum() < 16:
            return frame
        spared, (rows, columns, _) = differing[~still_differs[differing]], frame.shape
        places = ((spared // columns, rows), (spared % columns, columns))
        is_spread_out = all(2 * (at.max() - at.min() + 1) > size for at, size in places)
        return shifted(frame, *best) if is_spread_out else frame

    def _differs(self, pixels, reference):
        return ((pixels - reference).square().mean(dim=3) > self.threshold**2).any(dim=0)


@dataclass(frozen=True)
class VisionEncoder:
    """transformers' vision encoder. It computes every patch, and hooks restore the reused ones."""

    projections: list  # The modules that make keys and values.
    outputs: list  # Those whose results, side by side, are a patch's output.
    patch_of_row: torch.Tensor  # The patch, counted along the grid's rows, in each of their rows.
    class_tokens: int = 0  # Rows before those, which are always encoded.

    def encode(self, run, slices, listed, rule):
        """Steps 4 and 5: `run`'s results, joined, and the patches encoded in each slice."""
        stored, results, encoded = {}, [], []

        def put_back(module, _, fresh):
            is_encoded = pad(encoded[-1][self.patch_of_row], (self.class_tokens, 0), value=True)
            is_encoded = is_encoded[:, None]
            stored[module] = torch.where(is_encoded, fresh, stored.get(module, fresh))
            return stored[module].clone()

        with contextlib.ExitStack() as hooks, torch.no_grad():
            for module in {*self.projections, *self.outputs}:
                hooks.enter_context(module.register_forward_hook(put_back))
            for inputs, mask in zip(slices, listed.flatten(1), strict=True):
                if stored:
                    outputs = torch.cat([stored[module] for module in self.outputs], dim=-1)
                    lengths = outputs.norm(dim=-1).flatten()[self.class_tokens :]
                    lengths = lengths[self.patch_of_row.argsort()]
                    mask = rule.with_summaries(mask, lengths)
                encoded.append(mask)
                results.append(run(inputs))
        return torch.cat(results), torch.stack(encoded).view_as(listed)
