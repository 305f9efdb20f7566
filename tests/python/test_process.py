"""How the package behaves in the process that imports it."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import stillframe
from stillframe._native import core, package_of
from tests.support.debian import require_debian


@pytest.fixture
def script(script_environment):
    def script(source, *arguments, **environment):
        command = [sys.executable, "-c", textwrap.dedent(source), *arguments]
        env = script_environment | environment
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)

    return script


def test_a_file_is_answered_without_the_heavy_libraries(script, model, clip):
    result = script(
        """
        import sys
        from stillframe import LLM, SamplingParams
        turn = {"role": "user", "content": [{"video": sys.argv[2]}]}
        LLM(sys.argv[1], max_model_len=512).chat([turn], SamplingParams())
        print({"numpy", "PIL", "ray", "torch"} & sys.modules.keys())
        """,
        model,
        clip,
    )
    assert (result.returncode, result.stdout) == (0, "set()\n")
    assert "Processed prompts: 100%" in result.stderr


@pytest.mark.parametrize("prompts", ["5", "50000"])
def test_other_threads_run_and_ctrl_c_ends_a_call(script, model, prompts):
    """The answers would outlast the test. The signal comes from a thread that needs the GIL."""
    result = script(
        """
        import os, signal, sys, threading
        from stillframe import LLM, SamplingParams
        # A shell's background job inherits SIGINT as ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        llm = LLM(sys.argv[1], max_num_seqs=2)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        endless = SamplingParams(max_tokens=None, ignore_eos=True)
        try:
            llm.generate(["Hi"] * int(sys.argv[2]), endless)
        except KeyboardInterrupt:
            [output] = llm.generate("Hi", SamplingParams(max_tokens=3, ignore_eos=True))
            print(len(output.outputs[0].token_ids))
        """,
        model,
        prompts,
    )
    assert (result.returncode, result.stdout) == (0, "3\n")


def test_a_daemon_thread_does_not_hold_up_the_exit(script, model):
    result = script(
        """
        import sys, threading, time
        from stillframe import LLM, SamplingParams
        llm, endless = LLM(sys.argv[1]), SamplingParams(max_tokens=None, ignore_eos=True)
        threading.Thread(target=llm.generate, args=(["Hi"] * 100, endless), daemon=True).start()
        time.sleep(0.5)
        """,
        model,
    )
    assert result.returncode == 0


def test_a_forked_child_is_told_to_spawn(script, model):
    result = script(
        """
        import multiprocessing, sys
        from stillframe import LLM
        llm = LLM(sys.argv[1], max_model_len=512)
        child = multiprocessing.get_context("fork").Process(target=llm.generate, args=["Hi"])
        child.start()
        child.join()
        """,
        model,
    )
    assert "start it with 'spawn'" in result.stderr


@pytest.mark.parametrize("ending", ["sys.exit(7)", "del llm; os._exit(7)"])
def test_a_forked_child_can_end_and_its_parent_goes_on(script, model, ending):
    result = script(
        f"""
        import os, signal, sys
        from stillframe import LLM, SamplingParams
        llm = LLM(sys.argv[1], max_model_len=512)
        params = SamplingParams(temperature=0)
        before = llm.generate("Hi", params)[0].outputs
        if os.fork() == 0:
            signal.alarm(30)
            {ending}
        status = os.waitstatus_to_exitcode(os.wait()[1])
        print(status, llm.generate("Hi", params)[0].outputs == before)
        """,
        model,
    )
    assert (result.returncode, result.stdout) == (0, "7 True\n")


@pytest.mark.parametrize("order", ["torch, stillframe", "stillframe, torch"])
def test_beside_torch_and_its_own_openmp(script, model, photo, order):
    result = script(
        f"""
        import sys, {order}
        def answer(threads):
            llm = stillframe.LLM(sys.argv[1], max_model_len=512, threads=threads, dtype="float32")
            turn = dict(role="user", content=[dict(image=sys.argv[2])])
            return llm.chat([turn], stillframe.SamplingParams(temperature=0))[0].outputs[0].text
        assert (torch.ones(500, 500) @ torch.ones(500, 500)).sum() == 500**3
        assert answer(3) == answer(1) != ""
        """,
        model,
        photo,
    )
    assert result.returncode == 0, result.stderr


def test_a_missing_library_is_named_with_its_package(script, tmp_path):
    package = shutil.copytree(Path(stillframe.__file__).parent, tmp_path / "stillframe")
    module = package / "_native" / Path(core.__file__).name
    module.write_bytes(re.sub(rb"libswscale\.so\.\d\0", b"libswscale.so.0\0", module.read_bytes()))
    result = script("import stillframe", PYTHONPATH=str(tmp_path))
    message = "ImportError: Stillframe needs libswscale.so.0. On Debian: apt install libswscale0\n"
    assert result.stderr.endswith(message)


def test_each_library_is_in_the_package_that_would_be_named():
    require_debian("dpkg")
    dynamic = subprocess.check_output(["objdump", "-p", core.__file__], text=True)
    needed = re.findall(r"NEEDED +(lib\S+)", dynamic)
    assert "libavcodec" in "".join(needed)
    for library in set(needed) - {"libm.so.6"}:  # That comes with Python.
        owners = subprocess.check_output(["dpkg", "--search", f"*/{library}"], text=True)
        # Debian 13 has added t64 to some names, and apt still finds them by the old ones.
        assert package_of(library) in re.findall(r"^(\S+?)(?:t64)?:", owners, re.M)
