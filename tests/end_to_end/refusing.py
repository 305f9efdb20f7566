from harness.command import run


def refusal(*arguments, status=1, env=None):
    """The one line that the command refuses with."""
    result = run(*arguments, env=env)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    [line] = result.stderr.splitlines()
    return line
