"""The oracle: transformers in float32, which Stillframe's answers are compared with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from transformers.convert_slow_tokenizer import bytes_to_unicode

VIDEO_SUFFIXES = {".avi", ".mkv", ".mov", ".mp4", ".webm"}


class Oracle:
    def __init__(self, model: str | Path) -> None:
        library: Any = transformers
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        self.processor = library.AutoProcessor.from_pretrained(model)
        self.model = library.AutoModelForImageTextToText.from_pretrained(model, dtype=torch.float32)

        byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
        tokenizer = self.processor.tokenizer
        added = tokenizer.get_added_vocab()
        self._token_ids = {
            token.encode() if token in added else bytes(byte_of[c] for c in token): index
            for token, index in tokenizer.get_vocab().items()
        }

    def prepare(self, files: Sequence[Path], question: str, **options: Any) -> dict[str, Any]:
        """The model's inputs, as transformers' own processor makes them from the files."""
        content = [
            {"type": "video" if file.suffix in VIDEO_SUFFIXES else "image", "path": str(file)}
            for file in files
        ]
        if any(part["type"] == "video" for part in content):
            options["do_sample_frames"] = True
        return dict(
            self.processor.apply_chat_template(
                [{"role": "user", "content": [*content, {"type": "text", "text": question}]}],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                processor_kwargs=options,
            )
        )

    def with_pixels(self, input_ids: torch.Tensor, pictures: Sequence[Path]) -> dict[str, Any]:
        """Inputs whose pixels are those that `stillframe inspect --save-frames` saved."""
        settings = self.processor.image_processor
        pixels = np.stack([np.asarray(Image.open(picture)) for picture in pictures])
        scaled = (pixels * settings.rescale_factor - settings.image_mean) / settings.image_std
        values = torch.from_numpy(scaled).float().permute(0, 3, 1, 2)
        return {"input_ids": input_ids, "pixel_values": values[None]}

    def logprob_gap(self, inputs: dict[str, Any], completion: dict[str, Any]) -> float:
        """The largest difference between a completion's top logprobs and transformers'.

        The completion's own tokens are fed back (teacher forcing). The logprobs are compared both
        by token and by rank, so that a likely token that Stillframe leaves out shows too.
        """
        steps = completion["choices"][0]["logprobs"]["content"]
        answer = torch.tensor([[self.token_id(step) for step in steps[:-1]]], dtype=torch.long)
        extended = {**inputs, "input_ids": torch.cat([inputs["input_ids"], answer], dim=1)}
        extended.pop("attention_mask", None)
        with torch.inference_mode():
            logprobs = self.model(**extended, logits_to_keep=len(steps)).logits[0].log_softmax(-1)

        gaps = []
        for step, expected in zip(steps, logprobs, strict=True):
            top = step["top_logprobs"]
            actual = torch.tensor([entry["logprob"] for entry in top])
            gaps.append(actual - expected[[self.token_id(entry) for entry in top]])
            gaps.append(actual - expected.topk(len(top)).values)
        return float(torch.cat(gaps).abs().max())

    def token_id(self, entry: dict[str, Any]) -> int:
        return int(self._token_ids[bytes(entry["bytes"])])
