"""What people expect of a command: URLs, pipes, a conversation, suggestions and completion."""

import json
import os
import subprocess

import pytest

from tests.server.mock_media import MockMedia
from tests.support.command import PROGRAM, refusal, run, run_json
from tests.support.server import Server, question


@pytest.fixture
def flags(qwen):
    return "--model", qwen, "--threads", 1, "--dtype", "float32", "--max-tokens", 30


def piped(text, *arguments):
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def content(reply):
    return reply["choices"][0]["message"]["content"]


def test_a_url_and_a_piped_question_give_the_same_answer(flags, clip):
    answer = run("ask", clip, "Why?", *flags).stdout
    assert piped("\ufeffWhy?\r\n", "ask", clip, *flags) == answer
    assert piped("Why?", "ask", clip, "-", *flags) == answer
    with MockMedia(clip.read_bytes()) as mock:
        assert run("ask", mock.url("hops=2"), "Why?", *flags).stdout == answer
        secret = mock.url("status=404&token=sesame").replace("//", "//me:sesame@")
        assert refusal("ask", secret, "Why?", *flags) == (
            f"stillframe: {mock.url()[:-1]}: 127.0.0.1 answered with HTTP 404"
        )


def test_a_system_prompt_and_a_chat_are_those_of_the_server(qwen, flags, photo):
    body = question(photo, "What?", max_tokens=30, structured_outputs={"regex": "[a-z]{9}"})
    body["messages"].insert(0, {"role": "system", "content": "Be brief."})
    with Server(qwen, "--threads", 1, "--dtype", "float32") as server:
        first = content(server.chat(body))
        body["messages"] += [{"role": "assistant", "content": first}]
        body["messages"] += [{"role": "user", "content": "Why?"}]
        second = content(server.chat(body))
    flags = (*flags, "--system", "Be brief.", "--regex", "[a-z]{9}")
    assert content(run_json("ask", photo, "What?", *flags)) == first
    answers = piped("What?\n\nWhy?\n/clear\nWhat?\n", "chat", photo, *flags)
    assert answers.splitlines() == [first, second, first]


def test_an_answer_takes_its_form_or_the_command_fails(flags, tmp_path):
    schema = '{"properties": {"z": {"const": 1}, "a": {"const": 2}}, "required": ["a", "z"]}'
    (tmp_path / "schema.json").write_text("\ufeff" + schema.replace(", ", ",\r\n"))
    for given in (schema, tmp_path / "schema.json"):
        assert run("ask", "Go", "--schema", given, *flags).stdout == '{"z": 1, "a": 2}\n'
    assert run("ask", "Go", "--choice", "a", "--choice", "b", *flags).stdout in ("a\n", "b\n")

    cut = run("ask", "Go", "--schema", schema, *flags, "--max-tokens", 3)
    assert (cut.returncode, "cut short by --max-tokens" in cut.stderr) == (1, True)
    assert '"not"' in refusal("ask", "Go", "--schema", '{"not": {}}', *flags)
    assert "only one form" in refusal("ask", "Go", "--schema", schema, "--choice", "a", status=2)


@pytest.mark.parametrize(
    ("arguments", "suggestion"),
    [
        (("ask", "--max-token", "3"), "--max-tokens"),
        (("ask", "--reuse"), "--video-reuse"),
        (("serve", "--prot=1"), "--port"),
        (("srve",), "serve"),
        (("ask", "--volume"), None),
    ],
)
def test_a_slip_gets_a_suggestion(arguments, suggestion):
    line = refusal(*arguments, status=2)
    assert f"did you mean {suggestion}?" in line if suggestion else "did you mean" not in line


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("c", ["chat", "completion"]),
        ("ask --sch", ["--schema"]),
        ("serve --sch", ["--scheduling-policy"]),
        ("ask --quantization ''", ["int8", "int4", "none"]),
        ("ask cl", []),
    ],
)
def test_bash_completes(line, words):
    script = f"""source <("{PROGRAM}" completion bash)
        COMP_WORDS=(stillframe {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _stillframe; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == words


def test_models_lists_what_can_be_run_from_the_cache(tmp_path):
    def save(name, model_type, *files):
        snapshot = tmp_path / f"models--{name}" / "snapshots" / ("a" * 40)
        snapshot.mkdir(parents=True)
        (snapshot / "config.json").write_text(json.dumps({"model_type": model_type}))
        for file in files:
            (snapshot / file).write_text(json.dumps({"weight_map": {"a": "1.st", "b": "2.st"}}))

    save("me--whole", "qwen3_vl", "model.safetensors.index.json", "1.st", "2.st")
    save("me--half", "gemma3", "model.safetensors.index.json", "1.st")
    save("me--text", "bert", "model.safetensors")
    (tmp_path / "datasets--me--clips").mkdir()
    env = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    listed = json.loads(run("models", "--json", env=env).stdout)
    assert [(each["name"], each["has_weights"]) for each in listed] == [
        ("me/half", False),
        ("me/whole", True),
    ]
    result = run("models", env=env)
    assert "(weights not downloaded)" in result.stdout.splitlines()[0]
    assert "beside 1 that Stillframe does not run" in result.stderr
