"""`Engine::submit`, and the example that uses it through the shared library."""

import json
import re
import subprocess

import pytest
from PIL import Image


@pytest.fixture(scope="module")
def results(bin_folder, tiny_model, photo, tmp_path_factory):
    picture = Image.open(photo).convert("RGB")
    pixels = tmp_path_factory.mktemp("pixels") / "photo.rgb"
    pixels.write_bytes(picture.tobytes())
    command = [bin_folder / "request_driver", tiny_model, photo, pixels, *map(str, picture.size)]
    return json.loads(subprocess.check_output(command))


@pytest.mark.parametrize("case", ["bytes", "pixels", "salted", "outlives its engine"])
def test_an_image_gives_the_answer_of_its_file(results, case):
    [answer], [expected] = results[case], results["file"]
    assert answer["logprob"] == pytest.approx(expected["logprob"], abs=1e-4)
    assert answer["streamed"] == answer["text"] == expected["text"] != ""


def test_a_salt_shares_no_cached_work(results):
    assert results["salted"][0]["cached_tokens"] == 0 < results["bytes"][0]["cached_tokens"]


def test_frames_keep_their_times_and_a_part_has_its_own_options(results):
    [video], [excerpt] = results["video"], results["excerpt"]
    assert (video["times"], video["duration"]) == ([0, 0.5, 1, 1.5], 2)
    assert excerpt["times"] == [1, 1.5]


def test_each_of_several_answers_has_its_own_seed_and_deltas(results):
    first, second = results["two"]
    assert first["streamed"] == first["text"] != second["text"]
    assert second["streamed"] == second["text"] == results["next seed"][0]["text"]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("too few pixels", r"messages\[0\].content\[1\]: has \d+ bytes of pixels, but 1 frame"),
        ("not media", r"messages\[0\].content\[1\]: "),
        ("none", "n must be at least 1"),
        ("both", "a request has either messages or a prompt"),
    ],
)
def test_a_refusal_comes_through_the_stream(results, case, cause):
    assert re.match(cause, results[case])


def test_the_example_streams_until_it_cancels(bin_folder, tiny_model):
    def answer(length):
        command = [bin_folder / "stream_frames", str(length), tiny_model]
        return subprocess.check_output(command, text=True)

    start, mark, rest = answer(20).partition(" [cancelled]")
    assert (mark, rest) == (" [cancelled]", "\n")
    whole = answer(100_000)
    assert 20 <= len(start.encode()) < len(whole.encode()) / 2
    assert whole.startswith(start)
    assert "[cancelled]" not in whole


def test_the_other_example_gets_json_and_a_tool_call(bin_folder, tiny_model, photo):
    output = subprocess.check_output([bin_folder / "label_file", photo, tiny_model], text=True)
    label = r'\{"subject": "(person|animal|vehicle)", "indoors": (true|false)\}'
    assert re.fullmatch(rf"{label}\nsave_label\({label}\)\n", output)


@pytest.mark.real_weights
def test_the_example_watches_for_a_truck(bin_folder, real_model, truck):
    command = [bin_folder / "watch_camera", truck, "Is there a truck?", real_model]
    output = subprocess.check_output(command, text=True)
    assert re.fullmatch(r"yes from [23]\S* s\nno from [67]\S* s\n", output)
