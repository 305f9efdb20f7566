"""JSON flags as people type them: the clean one's result, or a message that names the cause."""

import pytest

from tests.support.command import run, run_json

FLAG = "--media-io-kwargs"
CLEAN = '{"video": {"num_frames": 3}}'


@pytest.mark.parametrize(
    "words",
    [
        [FLAG, CLEAN],
        [f"{FLAG}={CLEAN}"],
        [FLAG, '\N{BYTE ORDER MARK}{\r\n\t"video": {\r\n\t\t"num_frames": 3.0\r\n\t}\r\n}\r\n'],
        [FLAG, '{"video": {"num_frames": 3, "fps": null}}'],
        [FLAG, '{"video": {"num_frames": 5}}', FLAG, CLEAN],
        [f"{FLAG}.video.num_frames", "3"],
        [f"{FLAG}.video.num-frames=3"],
        ["--media_io_kwargs.video", '{"num_frames": 3}'],
    ],
    ids=["clean", "equals", "saved", "null", "twice", "dotted", "dashes", "dotted object"],
)
def test_spellings_of_one_setting(tiny_model, clip, words):
    report = run_json("inspect", clip, "--model", tiny_model, *words)
    assert len(report["times"]) == 3
    assert "not known" not in str(report["warnings"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        pytest.param([FLAG, "{video: {num_frames: 3}}"], "a shell removes", id="PowerShell"),
        pytest.param([FLAG, "'{video:", "{num_frames:", "3}}'"], "cmd", id="cmd"),
        pytest.param([FLAG, '{"video":', '{"num_frames":', "3}}"], "end of input", id="split"),
        pytest.param([FLAG, CLEAN.replace('"', r"\"")], "backslash", id="escaped twice"),
        pytest.param([FLAG, CLEAN.replace('"', "'")], "Python", id="repr"),
        pytest.param([f"{FLAG}.video", "{'num_frames': 3}"], "Python", id="dotted repr"),
        pytest.param([FLAG, "{\u201cvideo\u201d: {}}"], "curly", id="smart quotes"),
        pytest.param([FLAG, CLEAN.replace("3", "3,")], "comma", id="trailing comma"),
        pytest.param([FLAG, CLEAN.replace("3", '"3"')], 'number, not "3"', id="string"),
        pytest.param([FLAG, '{"video": {"fps": Infinity}}'], "Infinity", id="infinity"),
        pytest.param([FLAG, ""], "is empty", id="unset variable"),
        pytest.param([FLAG, "[" * 100_000], "64 levels", id="deep"),
        pytest.param([FLAG + ".a" * 50_000, "1"], "64 levels", id="deep keys"),
        pytest.param([f"{FLAG}.video.fps", "\udcff"], "must be a number", id="not UTF-8"),
        pytest.param(["--mm-processor-kwargs", '{"a": False}'], "true, false", id="False"),
        pytest.param(["--limit-mm-per-prompt", "image=4,video"], "key=value", id="pairs"),
        pytest.param(["--limit-mm-per-prompt.9999999999", "1"], "not known", id="number as key"),
        pytest.param(["--allowed-origins", "['*']"], "column 2: JSON takes double", id="origins"),
    ],
)
def test_a_mistake_is_named(tmp_path, words, cause):
    result = run("plan", tmp_path / "absent", *words)
    assert result.returncode == 2, result.stderr
    assert result.stderr.startswith(f"stillframe: {words[0].split('.')[0]}")
    assert cause in result.stderr


def test_pairs_may_have_spaces_between_them(tiny_model):
    clean, spaced = (
        run_json("plan", tiny_model, "--max-memory", "2GiB", "--limit-mm-per-prompt", limits)
        for limits in ('{"image": 1, "video": 0}', "image=1, video=0")
    )
    assert spaced["parts"] == clean["parts"]


def test_a_misspelt_sampling_default_gets_a_warning(tiny_model):
    result = run("plan", tiny_model, "--override-generation-config", '{"max_tokens":1, "top_k":1}')
    assert "max_tokens is not known" in result.stderr
    assert "top_k" not in result.stderr
