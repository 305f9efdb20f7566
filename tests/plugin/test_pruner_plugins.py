import pytest
import torch

from tests.batch.batch_files import Batch, line
from tests.models.qwen.asking import EXACT
from tests.models.smolvlm.asking import saved_pictures
from tests.plugin.answers import ask, assert_same, likeliest
from tests.support.command import refusal
from tests.support.server import CHAT, Server, question


@pytest.fixture
def strongest(bin_folder):
    return "--pruner-plugin", bin_folder / "strongest.so"


def kept(completion):
    [media] = completion["stillframe"]["media"]
    return media["pruning"]["method"], media["tokens_kept"] / media["tokens"]


def gap_from_oracle(completion, choose, model, oracle, clip, folder):
    """`choose` takes the clip's embeddings, and gives the kept indices and their values."""
    input_ids = oracle.prepare([clip], "What is this?")["input_ids"][0]
    pixels = oracle.with_pixels(None, saved_pictures(model, [clip], folder))
    with torch.inference_mode():
        encoded = oracle.model.get_image_features(pixels["pixel_values"])
    indices, values = choose(encoded.pooler_output.flatten(0, 1))
    encoded.pooler_output = values[:, None]
    stays = input_ids != oracle.model.config.image_token_id
    stays[(~stays).nonzero()[indices, 0]] = True
    inputs = {"input_ids": input_ids[stays][None], "mm_encoder_outputs": {"image": encoded}}
    return oracle.logprob_gap(inputs, completion)


def test_the_example_matches_transformers(tiny_model, tiny_oracle, clip, strongest, tmp_path):
    def choose(rows):
        indices = rows.norm(dim=1).topk(len(rows) // 4).indices.sort().values
        return indices, rows[indices]

    # The plugin comes last, and still serves the flags before it.
    flags = ("--video-pruning-method", "strongest", "--video-pruning-rate", 0.75, *strongest)
    completion, *_ = ask(tiny_model, [clip], *flags)
    assert kept(completion) == ("strongest", 0.25)
    assert gap_from_oracle(completion, choose, tiny_model, tiny_oracle, clip, tmp_path) < EXACT


def test_merged_values_reach_the_decoder(tiny_model, tiny_oracle, clip, altered, tmp_path):
    def choose(rows):
        return [0, 1], rows[[1, 0]]

    flags = ("--pruner-plugin", altered("swapping"), "--video-pruning-method", "swapping")
    completion, *_ = ask(tiny_model, [clip], *flags)
    assert gap_from_oracle(completion, choose, tiny_model, tiny_oracle, clip, tmp_path) < EXACT


def test_it_is_told_what_changed(qwen, still_clip, altered):
    flags = ("--pruner-plugin", altered("moving"), "--video-pruning-method")
    own, built_in = (ask(qwen, [still_clip], *flags, name)[0] for name in ("moving", "changed"))
    assert kept(own)[1] == kept(built_in)[1] < 1
    assert likeliest(own) == likeliest(built_in)


def test_in_a_server_and_a_batch(qwen, photo, strongest, altered, tmp_path):
    def body(method):
        fields = {"max_tokens": 8, "logprobs": True, "top_logprobs": 5, "image_pruning_rate": 0.5}
        return question(photo, "What is this?", image_pruning_method=method, **fields)

    flags = (*strongest, "--pruner-plugin", altered("failing_pruner"), "--quantization", "none")
    pruning = ("--image-pruning-method", "strongest", "--image-pruning-rate", 0.5)
    expected, *_ = ask(qwen, [photo], *strongest, *pruning)
    with Server(qwen, *flags) as server:
        status, reply = server.call(CHAT, body("failing_pruner"))
        assert status == 400
        assert "'failing_pruner' failed: it is too dark" in reply["error"]["message"]
        assert_same(server.chat(body("strongest")), expected)

    batch = Batch(qwen, tmp_path)
    batch.write(line("only", body("strongest")))
    [result] = batch.run(*flags)
    assert_same(result["response"]["body"], expected)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("greedy", "the pruner 'greedy' kept 55 tokens of 54"),
        ("newer_major", "was built for version 2.3"),
        ("card", "has no pruner; it has a platform, for --platform-plugin"),
    ],
)
def test_an_unfit_one_is_refused(qwen, photo, altered, name, cause):
    flags = ("--pruner-plugin", altered(name), "--image-pruning-method", name)
    assert cause in refusal("ask", photo, "What?", "--model", qwen, *flags)
