"""Reads and edits the files of a checkpoint."""

import json

from safetensors import safe_open
from safetensors.torch import load_file, save_file


def edit_json(file, edit):
    settings = json.loads(file.read_text())
    edit(settings)
    file.write_text(json.dumps(settings))


def tensor_names(folder):
    names = set()
    for file in folder.glob("*.safetensors"):
        with safe_open(file, "pt") as tensors:
            names.update(tensors.keys())
    return names


def name_ending(folder, ending):
    """The start of a name differs between families and layouts."""
    [name] = (name for name in tensor_names(folder) if name.endswith(ending))
    return name


def edit_tensors(folder, edit):
    file = folder / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(file).items()}
    edit(tensors)
    save_file(tensors, file)
