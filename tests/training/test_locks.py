"""Locks hold, and are freed by a kill, on a filesystem without flock too."""

import errno
import os
import socket
import subprocess
import sys

import pytest
from filelock import SoftFileLease

from dice_envs import AgentPlayer, make_game
from dice_training import play_match, train
from dice_training.storage import locks
from dice_training.storage.locks import locked
from helpers import tiny_config

fcntl = pytest.importorskip("fcntl")

HOLDER = """
import errno, fcntl, pathlib, sys
from dice_training.storage.locks import locked

def refuse(*_):
    raise OSError(errno.ENOLCK, "No locks available")

fcntl.flock = refuse
with locked(pathlib.Path(sys.argv[1]), "busy"):
    print(flush=True)
    input()
"""


@pytest.fixture
def break_flock(monkeypatch):
    def set_error(number):
        def refuse(*_):
            raise OSError(number, os.strerror(number))

        monkeypatch.setattr(fcntl, "flock", refuse)

    return set_error


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("error", ["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def test_a_lock_needs_no_flock(error, break_flock, tmp_path):
    (lock := tmp_path / ".lock").touch()  # as flock leaves it, on another machine
    break_flock(getattr(errno, error))
    for _ in range(2):
        with locked(lock, "busy"), pytest.raises(ValueError, match="busy"), locked(lock, "busy"):
            pass


def test_any_other_error_is_not_hidden(break_flock, tmp_path):
    break_flock(errno.EIO)
    with pytest.raises(OSError, match=os.strerror(errno.EIO)), locked(tmp_path / ".lock", "busy"):
        pass


def test_training_without_flock_waits_for_a_live_holder_but_not_a_killed_one(break_flock, tmp_path):
    break_flock(errno.ENOLCK)
    command, config = [sys.executable, "-c", HOLDER, tmp_path / ".lock"], tiny_config(total_steps=1)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        with pytest.raises(ValueError, match="another process"):
            train(config, tmp_path, progress=False)
        holder.kill()
    assert train(config, tmp_path, progress=False).finished


def test_a_lease_from_another_machine_runs_out_once_its_holder_is_dead(
    break_flock, tmp_path, monkeypatch
):
    break_flock(errno.ENOSYS)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.7)
    lock, lease = tmp_path / ".lock", tmp_path / ".lock.lease"
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(socket, "gethostname", lambda: "another-node")
        with locked(lock, "busy"):
            left_behind = lease.read_bytes()
    lease.write_bytes(left_behind)
    with pytest.raises(locks.BusyError), locked(lock, "busy", timeout=0):
        pass
    with locked(lock, "busy"):
        assert b"another-node" in left_behind and b"another-node" not in lease.read_bytes()


def test_a_process_that_has_lost_its_lease_writes_no_more(break_flock, tmp_path):
    def take_over(games):
        lease = tmp_path / ".games.jsonl.lock.lease"
        with SoftFileLease(other := tmp_path / "other", lease_duration=locks.LEASE_SECONDS):
            lease.unlink()
            lease.write_bytes(other.read_bytes())

    break_flock(errno.ENOLCK)
    game, path = make_game("bluffers", num_dice=1), tmp_path / "games.jsonl"
    with pytest.raises(OSError, match="lost its lock"):
        play_match(game, AgentPlayer("random"), "random", 5, save_to=path, progress=take_over)
    assert len(path.read_text().splitlines()) == 1
