"""`LLM.watch`."""

import os
import signal
import subprocess
import sys
import time

import pytest
from pydantic import BaseModel

import stillframe
from tests.support.cameras import RATE, http_server, jpegs_of, kinds_of, spans_of

ALWAYS = {"when": "Is it?", "threshold": 1e-9}


class Visitor(BaseModel):
    is_known: bool


@pytest.fixture
def llm(llm_of):
    return llm_of("qwen2_5_vl", watch_memory="128MiB")


@pytest.fixture(scope="module")
def camera(scene):
    frames = jpegs_of(scene)[:RATE] * 1000
    with http_server(lambda r: r.send_motion_jpeg(frames, lambda: time.sleep(1 / RATE))) as server:
        yield server


def test_a_path_and_bytes_give_the_same_events(llm, scene):
    events = list(llm.watch(scene, describe="Who?", schema=Visitor, start=2))
    assert kinds_of(events) == ["start", "end", "start", "end", "summary"]
    assert spans_of(events) == [pytest.approx(span, abs=0.4) for span in [(4, 8), (13, 16)]]
    Visitor.model_validate(events[1]["data"])
    for source in (str(scene), scene.read_bytes()):
        assert list(llm.watch(source, describe="Who?", schema=Visitor, start=2)) == events


def test_a_camera_is_watched_beside_a_chat_until_it_is_stopped(llm, camera):
    watch = llm.watch(camera.url, **ALWAYS)
    assert next(watch)["question"] == "Is it?"
    llm.generate("Hello", stillframe.SamplingParams(max_tokens=2), use_tqdm=False)
    watch.stop()
    assert kinds_of(watch) == ["end", "summary"]


def test_closing_gives_the_memory_back(llm, camera):
    for _ in range(5):  # Only two fit at once.
        with llm.watch(camera.url, **ALWAYS) as watch:
            assert next(watch)["event"] == "start"
        assert list(watch) == []


def test_a_list_of_allowed_hosts_holds_for_cameras_too(llm_of, camera):
    llm = llm_of("qwen2_5_vl", allowed_media_domains=("127.0.0.2",))
    with pytest.raises(stillframe.Error, match="add it to allowed_media_domains"):
        next(llm.watch(camera.url))


def test_mistakes_are_named(llm, scene, tmp_path):
    with pytest.raises(stillframe.Error, match="treshold is not supported"):
        llm.watch(scene, treshold=0.7)
    with pytest.raises(TypeError, match="the source is a path"):
        llm.watch(0)
    with pytest.raises(stillframe.Error, match=r"gone\.mp4"):
        next(llm.watch(tmp_path / "gone.mp4"))


def test_ctrl_c_interrupts_the_wait_for_a_silent_pipe(model, script_environment, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    script = """if True:
        import signal, sys, stillframe
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        watch = stillframe.LLM(sys.argv[1], threads=1, max_model_len=512).watch(sys.argv[2])
        try:
            print("waiting", flush=True)
            next(watch)
        except KeyboardInterrupt:
            watch.stop()
            print(next(watch)["event"])"""
    command = [sys.executable, "-c", script, model, pipe]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=script_environment
    ) as child:
        assert child.stdout.readline() == "waiting\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "summary\n"
    assert child.returncode == 0
