"""A pruner of your own, on any model: own_pruner.py VIDEO QUESTION [MODEL]"""

import sys

import numpy as np
from numpy.typing import NDArray

from stillframe import LLM, SamplingParams, pruner


@pruner("unusual")
def unusual(embeddings: NDArray[np.float32], rate: float) -> NDArray[np.intp]:
    """Keeps the tokens that are furthest from the usual one at their place."""
    distances = np.linalg.norm(embeddings - np.median(embeddings, axis=0), axis=-1).ravel()
    return np.argsort(-distances)[: round((1 - rate) * len(distances))]


video, question, *model = sys.argv[1:]
llm = LLM(*model[:1], video_pruning_method="unusual", video_pruning_rate=0.5)
turn = {"role": "user", "content": [{"video": video}, question]}
[output] = llm.chat([turn], SamplingParams(temperature=0, max_tokens=64))
[media] = output.stillframe["media"]
print(f"{output.outputs[0].text}\nKept {media['tokens_kept']} of {media['tokens']}")
