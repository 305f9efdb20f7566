"""What scripts that were written for vLLM do."""

import inspect
import re
from dataclasses import asdict, fields

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from qwen_vl_utils import process_vision_info

from stillframe import LLM, EngineArgs, Error, SamplingParams, TokensPrompt
from stillframe.multimodal.utils import fetch_image
from stillframe.utils import FlexibleArgumentParser
from tests.models.qwen.tiny_qwen import FAMILIES
from tests.python.asking import (
    GREEDY,
    about,
    assert_as_the_command,
    assert_same,
    chat,
    generate,
    logprobs,
    qwen_prompt,
    turn,
)
from tests.support.command import run


@pytest.mark.quick
@pytest.mark.parametrize("family", FAMILIES)
def test_a_pruned_video_and_then_an_image(llm_of, long_model_of, family, clip, photo):
    llm, model = llm_of(family, video_pruning_rate=0.75), long_model_of(family)
    media = {"video": str(clip), "image": Image.open(photo)}
    both = generate(llm, {"prompt": qwen_prompt("video", "image"), "multi_modal_data": media})
    video, image = both.stillframe["media"]
    assert video["tokens_kept"] == int(video["tokens"] / 4)
    assert image["tokens_kept"] == image["tokens"]
    for output, files in [
        (both, [clip, photo]),
        (about(llm, "video", media["video"]), [clip]),
        (about(llm, "image", media["image"]), [photo]),
    ]:
        assert_as_the_command(output, model, "--video-pruning-rate", 0.75, *files)


@pytest.mark.parametrize("family", ["smolvlm", "qwen3_vl"])
def test_a_prompt_from_the_chat_template(llm_of, long_model_of, family, clip, photo):
    model = long_model_of(family)
    messages = turn({"type": "image"}, {"type": "video"})
    processor = transformers.AutoProcessor.from_pretrained(model)
    text = processor.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    media = {"multi_modal_data": {"video": [clip], "image": [photo]}}

    output = generate(llm_of(family), {"prompt": text, **media})
    assert output.prompt == text
    assert_as_the_command(output, model, photo, clip)
    tokens = TokensPrompt(prompt_token_ids=processor.tokenizer.encode(text), **media)
    assert_same(generate(llm_of(family), tokens), output)
    assert_same(chat(llm_of(family), {"image": photo}, {"video": clip}), output)


@pytest.mark.parametrize(("places", "given"), [(0, 1), (1, 0), (1, 2), (2, 1)])
def test_placeholders_must_match_the_media(llm, photo, places, given):
    prompt = {
        "prompt": qwen_prompt(*["image"] * places),
        "multi_modal_data": {"image": [photo] * given},
    }
    cause = f"has {places} <|image_pad|> placeholder(s) for {given} image(s)"
    with pytest.raises(Error, match=re.escape(cause)):
        generate(llm, prompt)


def transformers_logprobs(model, text, videos, **options):
    """The five likeliest first tokens, from the same frames."""
    processor = transformers.AutoProcessor.from_pretrained(model)
    inputs = processor(text=[text], videos=videos, return_tensors="pt", **options)
    network = transformers.AutoModelForImageTextToText.from_pretrained(model)
    with torch.inference_mode():
        logits = network(**inputs).logits[0, -1]
    return inputs["input_ids"][0].tolist(), logits.log_softmax(-1).topk(5).values.tolist()


def test_qwen_vl_utils_with_metadata(llm_of, long_model_of, clip):
    """The second video is a list of pictures, which is given a fractional frame count."""
    pictures = [Image.new("RGB", (64, 64), (40 * i, 90, 200 - 30 * i)) for i in range(5)]
    sizes = {"resized_width": 128, "resized_height": 96}
    messages = turn(
        {"type": "video", "video": str(clip), **sizes},
        {"type": "video", "video": pictures, "sample_fps": 0.7, "raw_fps": 3, **sizes},
    )
    _, videos, options = process_vision_info(
        messages, image_patch_size=16, return_video_kwargs=True, return_video_metadata=True
    )
    (frames, metadata), (_, listed) = videos
    assert (frames.dtype, frames.shape[1]) == (torch.float32, 3)
    assert options["do_sample_frames"] is False
    assert "video_backend" in metadata
    assert listed["total_num_frames"] % 1

    text = qwen_prompt("video", "video")
    prompt = {"prompt": text, "multi_modal_data": {"video": videos}, "mm_processor_kwargs": options}
    output = generate(llm_of("qwen3_vl"), prompt)
    assert output.stillframe["warnings"] == []
    tokens, expected = transformers_logprobs(
        long_model_of("qwen3_vl"),
        text,
        [frames.round().clamp(0, 255) for frames, _ in videos],
        video_metadata=[metadata, listed],
        **options,
    )
    assert output.prompt_token_ids == tokens
    assert logprobs(output)[:5] == pytest.approx(expected, abs=0.002)


def test_qwen_vl_utils_with_a_list_of_rates(llm, clip, photo):
    sizes = {"resized_width": 140, "resized_height": 84}
    messages = turn(
        *({"type": "video", "video": str(clip), "fps": fps, **sizes} for fps in (2, 0.8)),
        {"type": "image", "image": str(photo)},
    )
    images, videos, options = process_vision_info(messages, return_video_kwargs=True)
    assert options["fps"] == pytest.approx([2, 0.8])
    prompt = {
        "prompt": qwen_prompt("video", "video", "image"),
        "multi_modal_data": {"image": images, "video": videos},
        "mm_processor_kwargs": options,
    }
    _, quick, slow = generate(llm, prompt).stillframe["media"]
    assert quick["times"] == pytest.approx(np.arange(10) / 2)
    assert slow["times"] == pytest.approx(np.arange(4) / 0.8)


def test_engine_args_and_the_flags_that_only_tune_vllm(llm, model, photo):
    arguments = EngineArgs(
        model=str(model),
        max_model_len=4096,
        gpu_memory_utilization=0.5,
        limit_mm_per_prompt={"image": 4, "video": 0, "audio": 0},
        mm_processor_kwargs={"min_pixels": 28 * 28, "max_pixels": 64 * 28 * 28},
        max_num_batched_tokens=16,
        max_num_seqs=2,
        skip_mm_profiling=True,
        enforce_eager=True,
        dtype=torch.float32,
        seed=0,
        trust_remote_code=True,
        disable_cascade_attn=False,
        disable_log_stats=True,
    )
    own = LLM(**asdict(arguments))
    assert_same(about(own, "image", fetch_image(photo.as_uri())), about(llm, "image", photo), 1e-3)
    with pytest.raises(Error, match="limit_mm_per_prompt"):
        about(own, "video", np.zeros((2, 56, 56, 3), np.uint8))


def test_each_of_engine_args_is_a_flag_of_the_server():
    known = run("serve", "--help").stdout + inspect.getsource(EngineArgs).split("no effect")[1]
    names = {field.name for field in fields(EngineArgs)} - {"seed"}
    assert {name for name in names if name not in known.replace("-", "_")} == set()


def test_a_wrong_argument_is_named_as_python_spells_it(model):
    with pytest.raises(TypeError, match=r"no argument max_modle_len$"):
        LLM(model, max_modle_len=64)
    with pytest.raises(Error, match="video_pruning_rate"):
        LLM(model, video_pruning_rate=1.5)


def test_a_switch_may_be_a_number(llm_of, clip):
    output = about(llm_of("qwen2_5_vl", video_reuse=1), "video", clip)
    assert output.stillframe["media"][0]["reuse"]


def test_answers_that_outgrow_their_memory_are_refused(llm_of):
    llm = llm_of("qwen2_5_vl", max_request_size="64KiB")
    endless = SamplingParams(n=8, logprobs=20, max_tokens=None, ignore_eos=True)
    with pytest.raises(Error, match="the answers outgrow"):
        generate(llm, "Hi", endless)


def test_a_wrong_option_of_a_call_is_named_as_python_spells_it(llm):
    with pytest.raises(Error, match=r"^logprobs must be from 0 to 20, not 21; .* max_logprobs\n"):
        generate(llm, "Hi", SamplingParams(logprobs=21))
    with pytest.raises(Error, match=r"^temperature must be"):
        generate(llm, "Hi", SamplingParams(temperature=float("nan")))
    with pytest.raises(TypeError, match="set is not a number"):
        generate(llm, "Hi", SamplingParams(stop={"."}))


def test_a_value_that_looks_like_a_flag_stays_as_it_is_in_an_error(llm):
    with pytest.raises(Error, match="my --num-frames clip"):
        chat(llm, {"video": "my --num-frames clip"})


def test_values_that_ask_for_nothing(llm, model):
    own = LLM(model, dtype="float32", enable_lora=False, cpu_offload_gb=0.0, hf_overrides={})
    [output] = own.generate([5, 6, 7], GREEDY, lora_request=None)
    assert_same(output, generate(llm, {"prompt_token_ids": [5, 6, 7]}))
    for name in ("lora_request", "max_tokens"):
        with pytest.raises(TypeError, match=f"no argument {name}"):
            llm.chat(turn(), GREEDY, **{name: 1})


def test_the_default_length_is_no_cap(model):
    llm = LLM(model, override_generation_config={"max_new_tokens": 3})
    assert llm.get_default_sampling_params().max_tokens == 3
    [answer] = generate(llm, "Hi", SamplingParams(max_tokens=9, ignore_eos=True)).outputs
    assert len(answer.token_ids) == 9


def test_logprobs_of_the_chosen_token_alone(llm):
    params = SamplingParams(temperature=0, max_tokens=3, logprobs=0, stop_token_ids=None)
    [answer] = generate(llm, "Hi", params).outputs
    assert [list(step) for step in answer.logprobs] == [[token] for token in answer.token_ids]
    chosen = [entry for step in answer.logprobs for entry in step.values()]
    assert [entry.rank for entry in chosen] == [1, 1, 1]
    assert answer.cumulative_logprob == pytest.approx(sum(entry.logprob for entry in chosen))
    assert answer.finish_reason == "length"

    stop = SamplingParams(temperature=0, stop_token_ids=[np.int64(answer.token_ids[1])])
    [stopped] = generate(llm, "Hi", stop).outputs
    assert (stopped.finish_reason, stopped.stop_reason) == ("stop", answer.token_ids[1])
    assert stopped.logprobs is None


def test_results_are_in_the_order_of_the_prompts(llm):
    prompts = ["one", "two, which is longer", {"prompt_token_ids": [5, 6, 7]}]
    params = [SamplingParams(max_tokens=most, n=2, ignore_eos=True) for most in (40, 1, 9)]
    outputs = llm.generate(prompts, params, use_tqdm=False)
    assert [output.prompt for output in outputs] == [*prompts[:2], None]
    lengths = [[len(answer.token_ids) for answer in output.outputs] for output in outputs]
    assert lengths == [[40, 40], [1, 1], [9, 9]]


def test_a_seed_makes_a_script_repeatable(model):
    def answers(seed):
        llm = LLM(model, seed=seed, max_model_len=256, dtype="float32")
        return [
            output.outputs[0].token_ids for output in llm.generate(["Hi"] * 2, SamplingParams())
        ]

    first = answers(1)
    assert first[0] != first[1]
    assert first == answers(1) != answers(2)


@pytest.mark.quick
def test_a_bad_prompt_loses_no_other_result(llm, photo, tmp_path):
    conversations = [turn({"image": file}) for file in (photo, tmp_path / "none.png", photo)]
    with pytest.raises(ValueError, match=r"none\.png") as raised:
        llm.chat(conversations, GREEDY)
    assert raised.value.__notes__ == ["In prompt 1; 1 of 3 failed."]
    for first, error, last in (
        raised.value.outputs,
        llm.chat(conversations, GREEDY, return_exceptions=True),
    ):
        assert isinstance(error, Error)
        assert_same(first, last)


def test_flags_take_dashes_or_underscores():
    parser = FlexibleArgumentParser()
    parser.add_argument("--num-frames", type=int)
    parser.add_argument("--model_type")
    parsed = parser.parse_args(["--num_frames=4", "--model-type", "qwen2_5-vl"])
    assert (parsed.num_frames, parsed.model_type) == (4, "qwen2_5-vl")
