import subprocess
from contextlib import ExitStack

import pytest

from helpers import DICE


@pytest.fixture
def server():
    """Starts a `dice` command that serves on a free port of 127.0.0.1, and returns its address."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [*DICE, *map(str, arguments), "--port", "0"]
            process = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.terminate)
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            return address

        yield start
