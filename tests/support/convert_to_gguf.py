"""Runs llama.cpp's converter, for many models in one process, as it takes seconds to start.

Each argument is JSON: a list of the converter's own arguments, after the name of the pattern that
the tokenizer splits by. The converter knows that only for published tokenizers.
"""

import importlib
import json
import runpy
import sys
from typing import Any

from tests.support.makers import llama_cpp

if __name__ == "__main__":
    source = llama_cpp()
    sys.path[:0] = [str(source), str(source / "gguf-py")]
    base: Any = importlib.import_module("conversion.base")
    for pattern, *arguments in map(json.loads, sys.argv[1:]):
        base.TextModel.get_vocab_base_pre = lambda *_, name=pattern: name
        sys.argv = ["convert", *arguments]
        runpy.run_path(str(source / "convert_hf_to_gguf.py"), run_name="__main__")
