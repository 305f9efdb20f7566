"""Runs the command as the SmolVLM tests need it."""

from tests.support.command import run_json

QUESTION = "What happens?"
EXACT = 0.002


def ask(model, *arguments):
    common = ("--model", model, "--max-tokens", 4, "--top-logprobs", 5)
    return run_json("ask", *arguments, *common)


def saved_pictures(model, files, folder, *flags):
    for index, file in enumerate(files):
        run_json("inspect", file, "--model", model, "--save-frames", folder / str(index), *flags)
    return sorted(folder.glob("*/*.png"))
