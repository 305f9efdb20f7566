import json
import subprocess

import pytest


@pytest.fixture(scope="session")
def ask_text_driver(bin_folder):
    """Sends one request to text_driver.cpp and returns its answer."""

    def ask(**request):
        answer = subprocess.check_output(
            [bin_folder / "text_driver"], input=json.dumps(request).encode(), timeout=60
        )
        return json.loads(answer)

    return ask
