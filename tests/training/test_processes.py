"""One run in several processes: those that `train` starts, and those that a launcher does."""

import ctypes
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import uuid

import pytest

from dice_envs import trust_code
from dice_training import SelfPlayPPO, load_agent, load_config, train
from dice_training.runs import processes
from dice_training.storage.run_folder import RunFolder
from helpers import EVERYTHING, same_weights, saved_steps, tiny_config, wait_for_progress

TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
MAY_DIE = {"algorithm": "own_code:DiesOnRequest", "checkpoint_every": 1e-9, "processes": 2}


@pytest.mark.slow
def test_a_run_whose_worker_dies_says_so_and_can_go_on_alone(dice, tmp_path, monkeypatch):
    config = tiny_config(total_steps=2048, selfplay=EVERYTHING, **MAY_DIE)
    (tmp_path / "c.yaml").write_text(config.to_yaml())
    with monkeypatch.context() as patch:
        patch.setenv("DIE_AT", "1536")
        errors = dice("train", "c.yaml", "--out", "run", status=2).err
    assert "another process of this run has ended. The last good checkpoint" in errors
    assert "exit status was 7" in errors
    assert (saved_steps("run"), load_config("run").processes) == (1024, 2)

    with pytest.warns(UserWarning) as caught:
        run = train(config, "run", resume=True, progress=False, callback=lambda *_: True)
    assert run.finished
    assert ["a callback" in str(each.message) for each in caught] == [True, False]


def test_a_worker_that_dies_as_it_starts_is_reported(dice, monkeypatch, tmp_path):
    def dying(function, arguments, **options):
        return subprocess.Popen([sys.executable, "-c", "raise SystemExit(3)"], **options)

    monkeypatch.setattr(processes, "start_process", dying)
    errors = dice("train", "bluffers_quick", "--set", "processes=2", status=2).err
    assert "another process of this run has ended (its exit status was 3)" in errors
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("variables", [{"RANK": "1"}, {"RANK": "3", "WORLD_SIZE": "1"}])
def test_a_schedulers_stray_variables_are_not_taken_for_torchrun(
    variables, tiny_run, dice, monkeypatch, tmp_path
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    run = RunFolder(shutil.copytree(tiny_run, tmp_path / "run"))
    before = run.latest.read_bytes()
    assert "already holds a run" in dice("train", run.path, status=2).err
    assert run.latest.read_bytes() == before
    assert "Trained for" in dice("train", run.path, "--resume").err
    assert processes.count_processes(tiny_config(processes=2), None, False) == 2


def test_a_script_without_a_main_guard_may_not_start_processes(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "from dice_training import SelfPlayPPO, train\n"
        "from helpers import tiny_config\n"
        "class Mine(SelfPlayPPO): pass\n"
        f"train(tiny_config(processes=2), {str(tmp_path / 'run')!r}, algorithm=Mine)\n"
    )
    with pytest.raises(ValueError, match=r'line 4 again.*if __name__ == "__main__"'):
        runpy.run_path(str(script), run_name="__main__")
    assert not (tmp_path / "run").exists()


def test_a_world_size_without_the_rest_is_refused(dice, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "unset WORLD_SIZE" in dice("train", "bluffers_quick", status=2).err


def test_training_from_python_leaves_the_allocator_alone(tmp_path, monkeypatch):
    libraries, load = [], ctypes.CDLL.__getattr__
    monkeypatch.setattr(
        ctypes.CDLL, "__getattr__", lambda self, name: libraries.append(name) or load(self, name)
    )
    train(tiny_config(total_steps=512, evaluation={"against": []}), tmp_path, progress=False)
    assert "mallopt" not in libraries


@pytest.mark.parametrize(
    ("cores", "settings", "callbacks", "expected"),
    [
        (2, [], False, 2),
        (3, [], False, 2),  # three do not divide the games
        (64, [], False, 4),
        (64, ["total_steps=5e6"], False, 8),
        (64, ["ppo.batch_size=16384"], False, 16),
        (4, ["threads=2"], False, 2),
        (8, [], True, 1),
        (8, ["total_steps=1e5"], False, 1),
        (8, ["ppo.network=own_code:Awkward"], False, 1),
        (1, ["processes=2"], False, 2),
    ],
)
def test_the_number_of_processes_suits_the_machine(
    cores, settings, callbacks, expected, monkeypatch
):
    monkeypatch.setattr(processes, "usable_cores", lambda: cores)
    config = load_config("bluffers_quick", settings)
    assert processes.count_processes(config, None, callbacks) == expected


GROUP_SCRIPT = """
import sys, torch
from pathlib import Path
from dice_training import load_config, train
from dice_training.selfplay.distributed import launched_group
from dice_training.storage.checkpoints import save_checkpoint
from helpers import tiny_config

config, folder = load_config(sys.argv[1]), Path(sys.argv[1]).parent
sums, all_reduce = [], torch.distributed.all_reduce
torch.distributed.all_reduce = lambda flat, *rest: sums.append(len(flat)) or all_reduce(flat, *rest)
with launched_group() as group:
    if group.rank:  # as another processor might
        eigh = torch.linalg.eigh
        torch.linalg.eigh = lambda matrix: (None, eigh(matrix)[1].roll(1, 1))
    whole = train(config, folder / "whole")
    assert max(sums) > 1000, "no gradient went through torch.distributed"
    save_checkpoint(folder / f"rank{group.rank}.safetensors", whole.agent.checkpoint(), {})
    train(config.model_copy(update={"time_limit": 1e-9}), folder / "parts")
    train(config, folder / "parts", resume=True)

    # A user's module, a callback in one process only, and an exploiter that only the first trains.
    own = tiny_config(
        ppo={"network": "own_code:Awkward"},
        env={"num_players": 3, "num_dice": 1},
        evaluation={"games": 2, "every": 10**6, "exploitability": True}
        | {"exploitability_seconds": 0.01},
    )
    stop = None if group.rank else lambda seen, _: seen["self"].num_timesteps < 1100
    run = train(own, folder / "own", callback=stop)
    save_checkpoint(folder / f"own{group.rank}.safetensors", run.agent.checkpoint(), {})
"""


def start(command, interface, **options):
    variables = {"GLOO_SOCKET_IFNAME": interface, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(
        command, env=os.environ | variables, stderr=subprocess.PIPE, text=True, **options
    )


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [*TORCHRUN, "--nproc-per-node=2", f"--master-port={port}"]
    launch += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
    return start([*launch, *arguments], "lo" if sys.platform == "linux" else "lo0")


@pytest.mark.slow
def test_ctrl_c_under_torchrun_saves_the_run(tmp_path):
    config = tiny_config(total_steps=10**9, checkpoint_every=0.001, evaluation={"games": 2})
    (tmp_path / "c.yaml").write_text(config.to_yaml())
    with torchrun(
        "-m", "dice_training", "train", tmp_path / "c.yaml", "--out", tmp_path / "run"
    ) as process:
        wait_for_progress(process, tmp_path / "run")
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert f"Stopped and saved after {saved_steps(tmp_path / 'run'):,} steps" in errors


@pytest.mark.slow
def test_two_processes_end_with_equal_weights_and_resume_exactly(tmp_path):
    config = tiny_config(ppo={"optimizer": "soap"}, selfplay=EVERYTHING)
    (tmp_path / "c.yaml").write_text(config.to_yaml())
    (tmp_path / "both.py").write_text(GROUP_SCRIPT)
    with torchrun(tmp_path / "both.py", tmp_path / "c.yaml") as process:
        errors = process.communicate(timeout=600)[1]
    assert process.returncode == 0, errors
    first, *others = (load_agent(tmp_path / name) for name in ("rank0", "rank1", "whole", "parts"))
    assert all(same_weights(first, other) for other in others)
    with trust_code():
        assert same_weights(load_agent(tmp_path / "own0"), load_agent(tmp_path / "own1"))
    assert "exploitability/last" in RunFolder(tmp_path / "own").read_log()[-1]
    assert not same_weights(first, SelfPlayPPO(config).agent())

    # Without torchrun, `train` starts the second process itself, to the same end.
    two = config.model_copy(update={"processes": 2, "time_limit": 1e-9})
    train(two, tmp_path / "started", progress=False)
    assert same_weights(first, train(config, tmp_path / "started", True, False).agent)


@pytest.fixture
def two_hosts():
    """Two new network namespaces, joined by one link that reaches nothing else."""
    names = [f"dice-{uuid.uuid4().hex[:8]}" for _ in range(2)]

    def ip(*arguments):
        subprocess.run(["ip", *arguments], check=True, capture_output=True)

    try:
        ip("netns", "add", names[0])
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("network namespaces need Linux, iproute2 and root")
    try:
        ip("netns", "add", names[1])
        ip("-n", names[0], "link", "add", "wire", "type", "veth", "peer", "wire", "netns", names[1])
        for number, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"10.0.0.{number}/30", "dev", "wire")
            for interface in ("lo", "wire"):
                ip("-n", name, "link", "set", interface, "up")
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


@pytest.mark.slow
def test_two_nodes_train_one_run_and_resume_it_after_one_dies(two_hosts, tmp_path, monkeypatch):
    config = tiny_config(total_steps=2048, selfplay=EVERYTHING, **MAY_DIE)
    homes = [tmp_path / name for name in ("first", "second")]  # they share no files
    for home in homes:
        home.mkdir()
        (home / "c.yaml").write_text(config.to_yaml())

    def on_both(*arguments):
        nodes = []
        for rank, (host, home) in enumerate(zip(two_hosts, homes, strict=True)):
            command = ["ip", "netns", "exec", host, *TORCHRUN, "--nnodes=2", f"--node-rank={rank}"]
            command += ["--master-addr=10.0.0.1", f"--local-addr=10.0.0.{rank + 1}"]
            command += ["-m", "dice_training", "train", "c.yaml", "--out", "run", *arguments]
            nodes.append(start(command, "wire", cwd=home))
        try:
            return [(node.communicate(timeout=600)[1], node.returncode) for node in nodes]
        finally:
            for node in nodes:
                node.terminate()

    with monkeypatch.context() as patch:
        patch.setenv("DIE_AT", "1536")
        (errors, status), _ = on_both()
    assert status != 0
    assert "another process of this run has ended. The last good checkpoint" in errors
    assert saved_steps(homes[0] / "run") == 1024

    results = on_both("--resume")
    assert [status for _, status in results] == [0, 0], results
    assert [path.name for path in homes[1].iterdir()] == ["c.yaml"]
    unbroken = train(config, tmp_path / "unbroken", progress=False)
    assert same_weights(load_agent(homes[0] / "run"), unbroken.agent)
