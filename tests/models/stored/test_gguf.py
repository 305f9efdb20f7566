"""Tiny models of each family, as llama.cpp's converter writes them."""

import json
import os
import shutil
import subprocess
import sys

import gguf
import pytest
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from transformers import AutoProcessor

from tests.checkpoint.mock_hub import MockHub
from tests.models.gemma.tiny_gemma import save_tiny_gemma
from tests.models.gemma.tiny_gemma4 import KINDS, save_tiny_gemma4
from tests.models.qwen.asking import EXACT, processor_flag
from tests.models.qwen.test_later_families import stacked
from tests.models.qwen.tiny_qwen import (
    EVERY_EXPERT,
    FAMILIES,
    FIRST_SPECIAL_ID,
    LATER_FAMILIES,
    random_model,
    tiny_config,
    tiny_processor,
)
from tests.models.smolvlm.tiny_smolvlm import save_tiny_model
from tests.models.stored.comparing import first_logprobs, gap, weight_bytes
from tests.support import ROOT
from tests.support.checkpoint_files import edit_json, edit_tensors
from tests.support.command import refusal, run
from tests.support.server import Server

QWENS = [*FAMILIES, *LATER_FAMILIES]
# GGUF does not store these limits, so both forms of a model are given the same.
SIZES = {
    **dict.fromkeys(QWENS, processor_flag(min_pixels=4096, max_pixels=30000)),
    **dict.fromkeys(KINDS, (*processor_flag(max_soft_tokens=70), "--num-frames", 3)),
    "smolvlm": (),
    "gemma": (),
}
PATTERNS = {"smolvlm": "smollm", "qwen3_5": "qwen35", "qwen3_5_moe": "qwen35"}


def save_qwen(family, folder):
    """With what GGUF takes for granted."""
    text = {"intermediate_size": 128} | (EVERY_EXPERT if family == "qwen3_5_moe" else {})
    text |= {"mlp_only_layers": []} if "vl_moe" in family else {}
    vision = {"depth": 4} | ({"window_size": 112} if family == "qwen2_5_vl" else {})
    config = tiny_config(family, family == "qwen2_vl", text, vision)
    random_model(config, FIRST_SPECIAL_ID).save_pretrained(folder)
    tiny_processor(family).save_pretrained(folder)
    if family == "qwen3_vl_moe":
        edit_tensors(folder, lambda tensors: stacked(tensors, as_published_in_qwen3_vl=True))


def save_gemma(folder):
    """The converter takes Gemma 3's tokenizer only from SentencePiece's own file."""
    save_tiny_gemma(folder)
    vocabulary = AutoProcessor.from_pretrained(folder).tokenizer.get_vocab()
    model = ModelProto()
    model.trainer_spec.model_type, model.trainer_spec.byte_fallback = 2, True
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
    for piece, index in sorted(vocabulary.items(), key=lambda entry: entry[1]):
        kind = 6 if piece.startswith("<0x") else 3 if piece[0] + piece[-1] == "<>" else 1
        kind = 2 if piece == "<unk>" else 4 if not piece.strip("\n▁") and piece != "▁" else kind
        model.pieces.add(piece=piece, score=-index, type=kind)
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())

    def as_published(config):
        config["text_config"].update(query_pre_attn_scalar=16, num_hidden_layers=6)
        config["text_config"]["layer_types"] = ["sliding_attention"] * 5 + ["full_attention"]

    def deepen(tensors):
        for name in [name for name in tensors if name.startswith("vision_tower.")]:
            tensors[name.replace(".", ".vision_model.", 1)] = tensors.pop(name)
        for name in [name for name in tensors if ".model.layers." in name]:
            for old, new in ((".0.", ".4."), (".1.", ".5.")):
                tensors.setdefault(name.replace(old, new), tensors[name].clone())

    edit_json(folder / "config.json", as_published)
    edit_tensors(folder, deepen)


def with_older_processor_file(folder):
    image = json.loads((folder / "processor_config.json").read_text())["image_processor"]
    (folder / "preprocessor_config.json").write_text(json.dumps(image))


@pytest.fixture(scope="module")
def converted(real_metadata, tmp_path_factory):
    """A folder with each family's checkpoint, and beside it its GGUF files."""
    root = tmp_path_factory.mktemp("converted")
    for family in QWENS:
        save_qwen(family, root / family)
    for kind in KINDS:
        save_tiny_gemma4(root / kind, kind)
    save_gemma(root / "gemma")
    save_tiny_model(real_metadata, root / "smolvlm")
    as_published = {"architectures": ["VLlama3ForCausalLM"]}
    edit_json(root / "smolvlm/config.json", lambda c: c["text_config"].update(as_published))
    jobs = []
    for family in SIZES:
        with_older_processor_file(root / family)
        (out := root / f"{family}-GGUF").mkdir()
        start = [PATTERNS.get(family, "qwen2"), str(root / family), "--outtype", "f32", "--outfile"]
        no_mtp = ["--no-mtp"] if family.startswith("qwen3_5") else []
        jobs.append([*start, str(out / "tiny-F32.gguf"), *no_mtp])
        jobs.append([*start, str(out / "mmproj-tiny-F32.gguf"), "--mmproj"])
    command = [sys.executable, "-m", "tests.support.convert_to_gguf", *map(json.dumps, jobs)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr.splitlines()[-1]
    return root


@pytest.fixture
def folder(converted, tmp_path):
    """GGUF files that a test may change."""
    return shutil.copytree(converted / "qwen3_5_moe-GGUF", tmp_path / "tiny-GGUF")


def rewrite(
    source, target, kind_of=lambda tensor: tensor.tensor_type, part=slice(None), values=None
):
    reader = gguf.GGUFReader(source)
    writer = gguf.GGUFWriter(target, reader.fields["general.architecture"].contents())
    for key, field in reader.fields.items():
        if not key.startswith("GGUF.") and key != "general.architecture":
            writer.add_key_value(key, (values or {}).get(key, field.contents()), *field.types)
    for tensor in reader.tensors[part]:
        kind, floats = kind_of(tensor), gguf.dequantize(tensor.data, tensor.tensor_type)
        writer.add_tensor(tensor.name, gguf.quantize(floats, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def in_4_and_8_bits(tensor):
    is_matrix = len(tensor.shape) > 1 and tensor.shape[0] % 32 == 0 and "_inp" not in tensor.name
    name = "F32" if not is_matrix else "Q8_0" if "attn_v" in tensor.name else "Q4_0"
    return gguf.GGMLQuantizationType[name]


@pytest.mark.parametrize("family", SIZES)
def test_it_answers_as_the_checkpoint_does(converted, files, family):
    expected = first_logprobs(converted / family, files, *SIZES[family])
    actual = first_logprobs(converted / f"{family}-GGUF", files, *SIZES[family])
    # The converter keeps Gemma 3's projection in float16 whatever is asked.
    assert gap(actual, expected) < (0.01 if family == "gemma" else EXACT)


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_vl", "gemma4_small"])
def test_it_tokenizes_as_the_checkpoint_does(converted, family):
    text = "Frame  at 12.50 seconds:\n\n\n  the imagé's   crops, 视频 <|turn><|channel> \t!"
    tokens = []
    for model in (family, f"{family}-GGUF"):
        with Server(converted / model) as server:
            turn = {"role": "user", "content": text}
            tokens.append(server.call("/tokenize", {"messages": [turn]})[1]["tokens"])
    assert tokens[0] == tokens[1]


def test_merges_follow_from_sentencepieces_scores(converted):
    text = "Frame  at 12.50 seconds:\n\n\n   the imagé's crops, 视频 at the Frames"
    expected = SentencePieceProcessor(str(converted / "gemma/tokenizer.model")).encode(text)
    with Server(converted / "gemma-GGUF") as server:
        _, reply = server.call("/tokenize", {"prompt": text, "add_special_tokens": False})
    assert reply["tokens"] == expected


def test_gemmas_markers_are_markers_whatever_their_type(converted, tmp_path):
    model = shutil.copytree(converted / "gemma-GGUF", tmp_path / "gemma") / "tiny-F32.gguf"
    fields = gguf.GGUFReader(model).fields
    tokens, types = (fields[f"tokenizer.ggml.{key}"].contents() for key in ("tokens", "token_type"))
    for marker in ("<start_of_turn>", "<end_of_turn>"):
        types[tokens.index(marker)] = gguf.TokenType.NORMAL.value
    values = {"tokenizer.ggml.token_type": types}
    plain = rewrite(model, model.with_name("plain-F32.gguf"), values=values)
    assert first_logprobs(plain, []) == first_logprobs(model, [])


def test_the_mmproj_is_the_one_beside_the_model(converted, folder, tmp_path):
    folder = folder.rename(tmp_path / "models")
    own = (folder / "mmproj-tiny-F32.gguf").rename(folder / "mmproj-F32.gguf")
    (folder / "other").mkdir()
    other = folder / "other/mmproj-tiny-F16.gguf"
    shutil.copyfile(converted / "gemma-GGUF/mmproj-tiny-F32.gguf", other)
    assert run("plan", f"{folder}/").returncode == 0
    assert run("plan", folder, "--mmproj", own.name).returncode == 0
    assert "gemma3" in refusal("plan", folder, "--mmproj", other)
    assert "must name one of" in refusal("plan", folder, "--mmproj", tmp_path / own.name)


def test_4_bits_stay_4_bits(folder, files):
    model = rewrite(folder / "tiny-F32.gguf", folder / "tiny-Q4_0.gguf", in_4_and_8_bits)
    twin = rewrite(model, folder / "twin-F32.gguf", lambda _: gguf.GGMLQuantizationType.F32)
    expected = first_logprobs(twin, files)
    assert gap(first_logprobs(f"{folder}:q4_0", files), expected) < EXACT
    assert gap(first_logprobs(model, files, quantization="int8"), expected) < 0.5
    assert weight_bytes(model) < weight_bytes(twin)


def test_a_file_in_parts(folder, files):
    whole = folder / "tiny-F32.gguf"
    (folder / "parts").mkdir()
    for index in range(3):
        rewrite(
            whole,
            folder / f"parts/tiny-BF16-{index + 1:05}-of-00003.gguf",
            part=slice(index, None, 3),
        )
    assert first_logprobs(f"{folder}:BF16", files) == first_logprobs(whole, files)
    assert "has no GGUF file for F16" in refusal("plan", f"{folder}:F16")


def test_from_the_hub_only_what_is_needed_is_fetched(folder, tmp_path):
    rewrite(folder / "tiny-F32.gguf", folder / "tiny-Q4_K_M.gguf", in_4_and_8_bits)
    (folder / "tiny-F32.gguf").write_bytes(b"Not this one")
    with MockHub() as hub:
        hub.publish("me/tiny-GGUF", folder)
        environment = hub.environment(home := tmp_path / "home")
        assert run("plan", "me/tiny-GGUF", env=environment).returncode == 0
        assert not list(home.rglob("*.gguf"))
        ask = ("ask", "Hi", "--model", "me/tiny-GGUF:Q4_K_M", "--max-tokens", 3)
        online = run(*ask, env=environment)
        assert online.returncode == 0, online.stderr
    fetched = {file.name for file in home.rglob("*.gguf")}
    assert fetched == {"tiny-Q4_K_M.gguf", "mmproj-tiny-F32.gguf"}
    assert run(*ask, env=environment).stdout == online.stdout


def test_what_cannot_work_is_refused_by_name(converted, folder):
    model, mmproj = folder / "tiny-F32.gguf", folder / "mmproj-tiny-F32.gguf"
    ask = ("ask", "Hi", "--model", model)
    kind = gguf.GGMLQuantizationType.MXFP4
    rewrite(
        model, folder / "tiny-MXFP4.gguf", lambda t: kind if "embd" in t.name else t.tensor_type
    )
    assert "has the type MXFP4" in refusal("plan", f"{folder}:MXFP4")

    shutil.copyfile(mmproj, folder / "mmproj-tiny-2-F32.gguf")
    assert "--mmproj must name one of" in refusal(*ask)
    ask += ("--mmproj", mmproj)
    os.truncate(model, model.stat().st_size - 100)
    assert "is cut off" in refusal(*ask)
    shutil.copyfile(converted / "qwen3_vl-GGUF" / mmproj.name, mmproj)
    shutil.copyfile(converted / "qwen3_5-GGUF" / model.name, model)
    assert "v.deepstack" in refusal(*ask)
    shutil.copyfile(converted / "gemma-GGUF" / mmproj.name, mmproj)
    assert 'mmproj of the type "gemma3"' in refusal(*ask)
    model.write_bytes(b"<!DOCTYPE html>")
    assert "is not a GGUF file" in refusal(*ask)
