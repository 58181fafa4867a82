"""No command ends in a traceback over its output, or over Ctrl-C."""

import os
import subprocess
import sys

import pytest

from dice_training import load_agent, read_replays
from helpers import DICE, tiny_config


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
    done = run(*DICE, "replay", tmp_path / "g", closed="stdout")
    assert (done.returncode, done.stderr) == (1, b"")


def test_training_goes_on_when_its_progress_cannot_be_shown(tmp_path):
    (tmp_path / "c.yaml").write_text(tiny_config(total_steps=1024).to_yaml())
    assert run(*DICE, "train", "c.yaml", closed="stderr", cwd=tmp_path).returncode == 0
    assert load_agent(tmp_path / "runs" / "c" / "step_000000001024")


def test_what_the_terminal_cannot_encode_is_spelt_out():
    small = ["--set", "env.num_dice=1", "env.num_sides=2"]
    done = run(*DICE, "solve", *small, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\xb11" in done.stdout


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

eval.run = globals()[sys.argv[1]]
sys.exit(main(["eval", "random"]))
"""


@pytest.mark.parametrize("fate", ["swallowed", "disguised"])
def test_ctrl_c_survives_what_the_compiler_does_to_it(fate):
    done = run(sys.executable, "-c", INTERRUPTED, fate, timeout=120)
    assert (done.returncode, done.stderr) == (130, b"dice: interrupted\n")
