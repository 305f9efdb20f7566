"""The model that the `hub` fixture serves."""

import random

MODEL = "owner/model"
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
MIB = 1 << 20
FILES = {
    CONFIG: b'{"layers": 2}',
    WEIGHTS: random.Random(1).randbytes(3 * MIB + 17),
    "extra/a b#1%.txt": b"A name that needs escaping.",
    "empty.txt": b"",
}
