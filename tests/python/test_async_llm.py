import asyncio
import json
from dataclasses import replace

import pydantic
import pytest

import stillframe
from stillframe import RequestOutputKind, SamplingParams, StructuredOutputsParams
from stillframe.engine.arg_utils import AsyncEngineArgs
from stillframe.sampling_params import GuidedDecodingParams
from stillframe.v1.engine.async_llm import AsyncLLM
from tests.python.asking import qwen_prompt, turn

SAMPLED = SamplingParams(n=2, seed=1, max_tokens=40, logprobs=1, ignore_eos=True)
ENDLESS = SamplingParams(max_tokens=None, ignore_eos=True, output_kind=RequestOutputKind.DELTA)


class Verdict(pydantic.BaseModel):
    wet: bool
    cold: bool


@pytest.fixture
def engine(model):
    """It runs one request at a time, so a request that failed to stop would hold up the next."""
    arguments = {"dtype": "float32", "threads": 1, "max_memory": "1GiB", "max_num_seqs": 1}
    return AsyncLLM.from_engine_args(AsyncEngineArgs(model=str(model), **arguments))


async def all_of(outputs):
    return [output async for output in outputs]


@pytest.mark.parametrize("kind", RequestOutputKind)
def test_each_kind_of_output_adds_up_to_what_llm_gives(engine, llm, photo, kind):
    prompt = {"prompt": qwen_prompt("image"), "multi_modal_data": {"image": photo}}
    [whole] = llm.generate(prompt, SAMPLED, use_tqdm=False)
    outputs = asyncio.run(all_of(engine.generate(prompt, replace(SAMPLED, output_kind=kind), "a")))

    assert [output.finished for output in outputs] == [False] * (len(outputs) - 1) + [True]
    assert {output.request_id for output in outputs} == {"a"}
    assert outputs[0].prompt_token_ids == whole.prompt_token_ids
    assert outputs[-1].stillframe["media"]
    assert kind is not RequestOutputKind.FINAL_ONLY or len(outputs) == 1
    counted = outputs if kind is RequestOutputKind.DELTA else outputs[-1:]
    for answer in whole.outputs:
        pieces = [
            each for output in counted for each in output.outputs if each.index == answer.index
        ]
        assert "".join(piece.text for piece in pieces) == answer.text
        assert [token for piece in pieces for token in piece.token_ids] == answer.token_ids
        assert sum(len(piece.logprobs) for piece in pieces) == 40
        assert pieces[-1].finish_reason == "length"


def test_an_engine_and_an_id_serve_again_in_another_event_loop(engine):
    async def both():
        return await asyncio.gather(*(all_of(engine.generate("Go", SAMPLED, id)) for id in "ab"))

    first, second = (asyncio.run(both()) for _ in range(2))
    assert first[1][-1].outputs[0].text == second[1][-1].outputs[0].text


def test_a_request_stops_when_it_is_aborted_cancelled_or_closed(engine):
    async def scenario():
        running, waiting = (engine.generate("Go", ENDLESS, name) for name in ("first", "second"))
        assert not (await anext(running)).finished
        with pytest.raises(stillframe.Error, match="already running"):
            await anext(engine.generate("Go", ENDLESS, "first"))
        queued = asyncio.create_task(all_of(waiting))
        await asyncio.sleep(0)
        await engine.abort(["second", "unknown"])
        [only] = await queued
        assert (only.finished, only.outputs[0].finish_reason) == (True, "abort")
        await engine.abort("first")
        assert (await all_of(running))[-1].outputs[0].finish_reason == "abort"

        closed = engine.generate("Go", ENDLESS)
        await anext(closed)
        await closed.aclose()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(all_of(engine.generate("Go", ENDLESS)), 0.1)
        return await all_of(engine.generate("Go", SamplingParams(max_tokens=1), "first"))

    assert asyncio.run(scenario())[-1].outputs[0].finish_reason == "length"


def test_a_bad_request_fails_alone(engine, tmp_path):
    async def scenario():
        bad = engine.chat(turn({"type": "image", "image": tmp_path / "missing.png"}))
        return await asyncio.gather(
            all_of(bad), all_of(engine.chat(turn())), return_exceptions=True
        )

    error, outputs = asyncio.run(scenario())
    assert isinstance(error, stillframe.Error)
    assert "missing.png" in str(error)
    assert outputs[-1].finished


def test_a_schema_in_every_form_keeps_its_order(llm):
    schema = Verdict.model_json_schema()
    for fields in (
        {"structured_outputs": StructuredOutputsParams(json=Verdict)},
        {"structured_outputs": StructuredOutputsParams(json=json.dumps(schema))},
        {"guided_decoding": GuidedDecodingParams(json=schema)},
    ):
        [output] = llm.chat(turn(), SamplingParams(max_tokens=60, **fields), use_tqdm=False)
        assert list(json.loads(output.outputs[0].text)) == ["wet", "cold"]
    unenforced = SamplingParams(structured_outputs=StructuredOutputsParams(json={"not": {}}))
    with pytest.raises(stillframe.Error, match='"not"'):
        llm.generate("Go", unenforced, use_tqdm=False)


def test_tool_calls_whole_and_streamed(llm, engine):
    tool = {"type": "function", "function": {"name": "report", "parameters": Verdict}}
    asked = {"tools": [tool], "tool_choice": "required"}
    params = SamplingParams(max_tokens=200, temperature=0)
    [whole] = llm.chat(turn(), params, use_tqdm=False, **asked)
    streamed = asyncio.run(all_of(engine.chat(turn(), params, **asked)))[-1]
    for [answer] in (whole.outputs, streamed.outputs):
        [call] = answer.tool_calls
        assert (answer.finish_reason, answer.text, call.name) == ("tool_calls", "", "report")
        assert list(json.loads(call.arguments)) == ["wet", "cold"]
