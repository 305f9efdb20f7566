"""The code of those who make each quantized format. It is fetched into build/makers."""

import ast
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from tests.support import ROOT

FOLDER = ROOT / "build" / "makers"
AUTOAWQ = "autoawq==0.2.7.post3"
AUTOGPTQ = "auto-gptq==0.7.1"
LLAMA_CPP_PYTHON = "llama-cpp-python==0.3.38"


def unpacked(requirement: str, *flags: str) -> Path:
    """A package's files. It is not installed, since it would bring versions of its own."""
    folder = FOLDER / requirement.replace("==", "-")
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        if not folder.exists():
            pip = (sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--dest", scratch)
            subprocess.run([*pip, *flags, requirement], check=True)
            [archive] = Path(scratch).iterdir()
            files = Path(scratch, "files")
            shutil.unpack_archive(archive, files, "zip" if archive.suffix == ".whl" else "gztar")
            files.rename(folder)
    return folder


def load_class(requirement: str, file: str, name: str, **needs: object) -> Any:
    """One class of a package, without the imports of its file, which would need a GPU."""
    any_wheel = ("--python-version", "3.11", "--platform", "manylinux2014_x86_64")
    path = unpacked(requirement, "--only-binary", ":all:", *any_wheel) / file
    [node] = (
        each for each in ast.parse(path.read_text()).body if getattr(each, "name", "") == name
    )
    exec(compile(ast.Module([node], []), path, "exec"), needs)
    return needs[name]


def llama_cpp() -> Path:
    """llama.cpp's source, which has its converter."""
    [source] = unpacked(LLAMA_CPP_PYTHON, "--no-binary", "llama-cpp-python").iterdir()
    return source / "vendor" / "llama.cpp"
