"""Installs each peer from PyPI into the user's cache folder, once, with the model in its format."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import makers

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stillframe-bench"
REQUIREMENTS = Path(__file__).with_name("requirements")
LLAMA_CPP_HOME = CACHE / makers.LLAMA_CPP_PYTHON.replace("==", "-")

# These turn off the peers' telemetry, and keep their sockets on the loopback interface.
STAY_LOCAL = {
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "NNCF_CI": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": "1",
}
# Transparent huge pages spare torch most of the page faults of its large tensors.
HUGE_PAGES = {"THP_MEM_ALLOC_ENABLE": "1"}


@dataclass(frozen=True)
class Installed:
    worker: str  # A module of this package.
    python: Path
    model: Path
    environment: dict[str, str] = field(default_factory=dict)


def run(*command: object) -> None:
    words = [str(word) for word in command]
    CACHE.mkdir(parents=True, exist_ok=True)
    with (log := CACHE / "install.log").open("a") as output:
        environment = os.environ | STAY_LOCAL
        result = subprocess.run(words, stdout=output, stderr=output, env=environment, check=False)
    if result.returncode != 0:
        sys.exit(f"{shlex.join(words)} failed: see {log}")


def once(result: Path, *command: object) -> Path:
    """Runs the command unless it has finished before, and its result is still there."""
    receipt = result.with_name(f"{result.name}.done")
    if not (result.exists() and receipt.exists()):
        print(f"Making {result}", file=sys.stderr)
        result.parent.mkdir(parents=True, exist_ok=True)
        run(*command)
        receipt.touch()
    return result


def environment_for(peer: str) -> Path:
    """The Python of a virtual environment, which is named after the requirements that it holds."""
    pins = REQUIREMENTS / f"{peer}.txt"
    folder = CACHE / f"{peer}-venv-{hashlib.sha256(pins.read_bytes()).hexdigest()[:8]}"
    uv = (sys.executable, "-m", "uv")
    once(folder, *uv, "venv", "--clear", "--python", sys.executable, folder)
    once(folder / "lib", *uv, "pip", "install", "--python", folder, "-r", pins, "--override", pins)
    return folder / "bin" / "python"


def transformers(model: Path) -> Installed:
    return Installed("run_transformers", Path(sys.executable), model, HUGE_PAGES)


def with_one_tile(model: Path, folder: Path) -> Path:
    """The checkpoint, with images kept to the size of a video's frames."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in model.iterdir():
        link = folder / file.name
        link.unlink(missing_ok=True)
        if file.name == "preprocessor_config.json":
            settings = json.loads(file.read_text())
            link.write_text(json.dumps({**settings, "size": settings["max_image_size"]}))
        else:
            link.symlink_to(file)
    return folder


def build_llama_cpp() -> dict[str, str]:
    """Builds it for this processor. Returns the environment that its bindings need."""
    source = makers.llama_cpp()
    build = LLAMA_CPP_HOME / "build"
    once(
        build,
        *("cmake", "-S", source, "-B", build, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release"),
        *("-DGGML_NATIVE=ON", "-DGGML_CCACHE=OFF", "-DBUILD_SHARED_LIBS=ON"),
        *("-DLLAMA_BUILD_COMMON=OFF", "-DLLAMA_BUILD_APP=OFF", "-DLLAMA_BUILD_MTMD=ON"),
    )
    libraries = str(once(build / "bin", "cmake", "--build", build, "--target", "mtmd"))
    bindings = str(source.parents[1])
    return {"PYTHONPATH": bindings, "LLAMA_CPP_LIB_PATH": libraries, "MTMD_CPP_LIB": libraries}


def llama_cpp_on_files(folder: Path) -> Installed:
    return Installed("run_gguf", Path(sys.executable), folder, build_llama_cpp())


def llama_cpp(model: Path) -> Installed:
    environment = build_llama_cpp()
    python = environment_for("llama.cpp")
    converted = LLAMA_CPP_HOME / model.name
    checkpoint = with_one_tile(model, converted / "checkpoint")
    convert = (python, makers.llama_cpp() / "convert_hf_to_gguf.py", checkpoint)
    for part, weights in [("decoder", "q8_0"), *(("mmproj", t) for t in ("q8_0", "f16", "f32"))]:
        file = converted / f"{part}-{weights}.gguf"
        flags = ["--mmproj"] if part == "mmproj" else []
        once(file, *convert, *flags, "--outtype", weights, "--outfile", file)

    return Installed("run_llama_cpp", python, converted, environment)


def openvino(model: Path) -> Installed:
    python = environment_for("openvino")
    converted = CACHE / "openvino" / model.name
    export = (python.with_name("optimum-cli"), "export", "openvino", "--task", "image-text-to-text")
    for weights in ("fp32", "int8"):
        folder = converted / weights
        once(folder, *export, "--model", model, "--weight-format", weights, folder)
    return Installed("run_openvino", python, converted)


def vllm(model: Path) -> Installed:
    return Installed("run_vllm", environment_for("vllm"), model, HUGE_PAGES)


PEERS: dict[str, Callable[[Path], Installed]] = {
    "transformers": transformers,
    "llama.cpp": llama_cpp,
    "OpenVINO": openvino,
    "vLLM": vllm,
}
