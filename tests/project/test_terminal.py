"""No command ends in a traceback over its output, or over Ctrl-C."""

import io
import os
import subprocess
import sys

import pytest

from dice_training import load_agent, read_replays
from dice_training.cli import main
from helpers import DICE, SAMPLES, tiny_config


def run(*arguments, closed=None, **options):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | {closed or "stdin": writer}
    done = subprocess.run([*map(str, arguments)], **streams, **options)
    os.close(writer)
    return done


def test_a_closed_pipe_ends_quietly_and_loses_no_games(tmp_path):
    arguments = ["eval", "bluffer", "--against", "random", "--games", 4, "--save", tmp_path / "g"]
    done = run(*DICE, *arguments, closed="stdout", env=os.environ | {"PYTHONUNBUFFERED": "1"})
    assert (done.returncode, done.stderr) == (1, b"")
    assert len(read_replays(tmp_path / "g")) == 4


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly_when_output_is_buffered():
    done = run(*DICE, "replay", SAMPLES / "v1" / "games.jsonl", closed="stdout")
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.slow
def test_training_goes_on_when_its_progress_cannot_be_shown(tmp_path):
    (tmp_path / "c.yaml").write_text(tiny_config(total_steps=1024).to_yaml())
    assert run(*DICE, "train", "c.yaml", closed="stderr", cwd=tmp_path).returncode == 0
    assert load_agent(tmp_path / "runs" / "c" / "step_000000001024")


def test_what_the_terminal_cannot_encode_is_spelt_out(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    assert main(["solve", "--set", "env.num_dice=1", "env.num_sides=2"]) == 0
    assert rb"\xb11" in written.getvalue()


INTERRUPTED = """
import ctypes, signal, sys, time
from dice_training.cli import eval, main

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts by ignoring it

def press():
    signal.raise_signal(signal.SIGINT)

def swallowed(_):
    ctypes.CFUNCTYPE(None)(press)()
    while True:
        time.sleep(0.01)

def disguised(_):
    try:
        press()
    except KeyboardInterrupt:
        raise RuntimeError("no compiled object yet")

for eval.run in (swallowed, disguised):
    print(main(["eval", "random"]))
"""


def test_ctrl_c_survives_what_the_compiler_does_to_it():
    done = run(sys.executable, "-c", INTERRUPTED, timeout=120)
    assert (done.stdout, done.stderr) == (b"130\n" * 2, b"dice: interrupted\n" * 2)
