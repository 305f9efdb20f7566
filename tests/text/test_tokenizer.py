"""The tokenizer against the `tokenizers` package, and the streaming decoder against Python's."""

import itertools
import json
import random

import pytest
import transformers
from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers

from tests.support.gemma_metadata import make_tokenizer
from tests.support.qwen_metadata import make_tokenizer as make_qwen_tokenizer

QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# Mistral's Tekken, which Nemotron uses.
TEKKEN_PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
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
def path(request, real_metadata, tmp_path_factory):
    """The default model's tokenizer.json, or one with another family's stages."""
    original = str(real_metadata / "tokenizer.json")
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


@pytest.mark.parametrize("pattern", [QWEN_PATTERN, TEKKEN_PATTERN, None])
def test_published_patterns_stay_within_the_linear_budget(ask_text_driver, tmp_path, pattern):
    """The splitter counts its steps, and would refuse these if it read each run again and again."""
    tokenizer = make_qwen_tokenizer(300).backend_tokenizer
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated")] if pattern else []
    bytewise = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not pattern)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, bytewise])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    pairs = list(itertools.product("aA视\u03011 \t\n'/", repeat=2))
    texts = [(a + b) * 2000 for a, b in pairs] + [a * 2000 + b * 2000 + "x" for a, b in pairs]
    answer = ask_text_driver(tokenizer=str(tmp_path / "tokenizer.json"), texts=texts)
    assert "error" not in answer


@pytest.mark.quick
@pytest.mark.parametrize("plain", [False, True], ids=["markup", "plain"])
@pytest.mark.parametrize("make", [make_tokenizer, lambda: make_qwen_tokenizer(300)])
def test_options_of_added_tokens_match(ask_text_driver, tmp_path, make, plain):
    reference = make().backend_tokenizer
    options = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    added = [
        AddedToken(f"<{index} e\u0301>", **dict(zip(options, flags, strict=True)))
        for index, flags in enumerate(itertools.product([False, True], repeat=len(options)))
    ]
    added += [AddedToken("cat", single_word=True), AddedToken("at"), AddedToken("\t\t")]
    reference.add_tokens(added)
    reference.save(str(tmp_path / "tokenizer.json"))
    reference.encode_special_tokens = plain

    rng = random.Random(1)
    spellings = [token.content for token in added]
    spellings += [spelling.replace("e\u0301", "é") for spelling in spellings]
    around = [*" \t\n\x1c\x85\u3000a_7²Ⅷ视-Ⓐ\u200d\u0301", "cat", "  "] * 8
    texts = ["".join(rng.choices(spellings + around, k=6)) for _ in range(3000)]
    answer = ask_text_driver(tokenizer=str(tmp_path / "tokenizer.json"), texts=texts, plain=plain)
    for text, tokens in zip(texts, answer["tokens"], strict=True):
        assert tokens == reference.encode(text, add_special_tokens=False).ids, ascii(text)


def test_what_tokenizer_config_adds(ask_text_driver, tmp_path):
    tokenizer = make_qwen_tokenizer(300)
    tokenizer.save_pretrained(tmp_path)
    config = tmp_path / "tokenizer_config.json"
    saved = json.loads(config.read_text())

    def ask(**settings):
        config.write_text(json.dumps(saved | settings))
        file = str(tmp_path / "tokenizer.json")
        return ask_text_driver(tokenizer=file, config=str(config), texts=["a<think>b"])

    tokenizer.add_tokens(["<think>"])
    listed = {index: each.__getstate__() for index, each in tokenizer.added_tokens_decoder.items()}
    [tokens] = ask(added_tokens_decoder=listed)["tokens"]
    assert len(tokens) == 3
    assert tokens == transformers.AutoTokenizer.from_pretrained(tmp_path).encode("a<think>b")

    assert "add_prefix_space = true is not supported" in ask(add_prefix_space=True)["error"]
    assert "added token 300 is" in ask(added_tokens_decoder={300: {"content": "x"}})["error"]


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
