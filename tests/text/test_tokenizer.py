"""The tokenizer against the `tokenizers` package, and the streaming decoder against Python's."""

import json
import random

import pytest
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

from harness.gemma_metadata import make_tokenizer

QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)

FRAGMENTS = [
    *["the", " video", "Frame", "don't", "WE'LL", "'s", "'\u017f", "camelCase", "snake_case"],
    *["7", "2024", "3.14", "٣", "²", "Ⅷ", "½", "...", "?!", "==", "{", '"', "\\"],
    *[" ", "  ", "\t", "\n", "\r\n", "\n\n", "\0", "\x04", "\x0b", "\x1c", "\x7f", "\x85"],
    *["\xa0", "\xad", "\u180e", "\u200b", "\u2028", "\u3000", "\ufeff", "\ufffd"],
    *["é", "e\u0301", "\u0323", "\u0307", "\u212b", "\u0958", "\u1100", "\u1161", "\u11a8", "가"],
    *["视频", "ビデオ", "видео", "فيديو", "वीडियो", "🎬", "👩\u200d🔬", "\U0010ffff"],
    *["<|im_start|>", "<|im_", "end|>", "<image>", "<row_1_col_1>", "<tool>", "<tool>s", "<"],
    *["\u2581", "<bos>", "<0x41>", "<start_of_image>", " at", " seconds"],
]


def sample_texts(count):
    rng = random.Random(1)
    mixtures = ["".join(rng.choices(FRAGMENTS, k=rng.randrange(12))) for _ in range(count)]
    return FRAGMENTS + mixtures


def make_qwen_style(tokenizer):
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(QWEN_PATTERN), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    file = json.loads(tokenizer.to_str())
    file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
    for offset, content in enumerate(["<tool>", "<tool>s"]):
        identity = {"id": tokenizer.get_vocab_size() + offset, "content": content, "special": False}
        file["added_tokens"].append(file["added_tokens"][0] | identity)
    return file


def make_whole_word_style(tokenizer):
    file = json.loads(tokenizer.to_str())
    file["pre_tokenizer"]["pretokenizers"][0]["individual_digits"] = False
    file["model"]["ignore_merges"] = True
    del file["model"]["merges"][1000:]
    return file


def make_gemma_style(_):
    file = json.loads(make_tokenizer().backend_tokenizer.to_str())
    return file | {"post_processor": None}


@pytest.fixture(
    scope="module", params=[None, make_qwen_style, make_whole_word_style, make_gemma_style]
)
def path(request, real_model, tmp_path_factory):
    """The default model's tokenizer.json, or one with another family's stages."""
    original = str(real_model / "tokenizer.json")
    if request.param is None:
        return original
    changed = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
    changed.write_text(json.dumps(request.param(Tokenizer.from_file(original))))
    return str(changed)


@pytest.mark.parametrize("plain", [False, True], ids=["markup", "plain"])
def test_tokens_match(ask_text_driver, path, plain):
    reference = Tokenizer.from_file(path)
    reference.encode_special_tokens = plain
    texts = sample_texts(5000)
    answer = ask_text_driver(tokenizer=path, texts=texts, plain=plain)
    for text, tokens in zip(texts, answer["tokens"], strict=True):
        assert tokens == reference.encode(text).ids, ascii(text)


def test_long_runs_match(ask_text_driver, path):
    reference = Tokenizer.from_file(path)
    texts = [unit * 30_000 + "x" for unit in ["a", " ", "\n ", "9", "=", "视", "\u0307\u0323"]]
    answer = ask_text_driver(tokenizer=path, texts=texts)
    assert answer["tokens"] == [reference.encode(text).ids for text in texts]


def test_every_token_decodes_alike(ask_text_driver, path):
    reference = Tokenizer.from_file(path)
    answer = ask_text_driver(tokenizer=path)
    assert [bytes(token).decode(errors="replace") for token in answer["bytes"]] == [
        reference.decode([token], skip_special_tokens=False)
        for token in range(reference.get_vocab_size())
    ]
    added = reference.get_added_tokens_decoder()
    assert answer["special"] == sorted(token for token in added if added[token].special)


def test_stream_replaces_invalid_bytes_as_python_does(ask_text_driver):
    rng = random.Random(1)
    boundaries = bytes.fromhex("41 7f 80 8f 90 9f a0 bf c1 c2 df e0 e1 ed ef f0 f1 f4 f5 ff")
    chunks = [rng.choices(boundaries, k=rng.randrange(5)) for _ in range(20_000)]
    expected = b"".join(map(bytes, chunks)).decode(errors="replace")
    assert ask_text_driver(decode=chunks) == {"text": expected}
