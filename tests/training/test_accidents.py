"""Each accident to a run folder ends in the right result, or in a refusal that changes nothing."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from dice_training import load_agent, load_config, train
from dice_training.storage.archive import read_archive, write_archive
from dice_training.storage.progress import STEPS
from dice_training.storage.run_folder import RunFolder
from helpers import BY_FACE, SAMPLES, same_weights, tiny_config

LONGER = ["--resume", "--set", "total_steps=5120"]


@pytest.fixture
def run(tiny_run, tmp_path):
    return RunFolder(shutil.copytree(tiny_run, tmp_path / "run"))


@pytest.fixture(scope="module")
def unharmed(tiny_run, tmp_path_factory):
    path = shutil.copytree(tiny_run, tmp_path_factory.mktemp("runs") / "longer")
    train(load_config(path, LONGER[2:]), path, resume=True, progress=False)
    return RunFolder(path)


def edit(name, change):
    def accident(run):
        path = run.path / name
        changed = change(path.read_text())
        path.write_bytes(changed if isinstance(changed, bytes) else changed.encode())

    return accident


def remove(name):
    return lambda run: (shutil.rmtree if "." not in name else os.remove)(run.path / name)


def flip_a_bit(run):
    content = bytearray(run.latest.read_bytes())
    content[len(content) // 2] ^= 1
    run.latest.write_bytes(content)


def spoil(part, key, value):
    def accident(run):
        content = read_archive(run.latest, "checkpoint")
        (collector,) = content["training"]["model"]["collectors"]
        parts = collector | collector["variants"][0]
        parts["games"] = parts["games"].view(load_agent(run.path).game.state_dtype)
        parts[part][key][0] = value
        write_archive(run.latest, "checkpoint", content)

    return accident


def files(run):
    return {path: path.read_bytes() for path in run.path.rglob("[!.]*") if path.is_file()}


REFUSED = [
    (edit("config.yaml", lambda t: t.replace("aces: wild", "aces: plain")), "env.aces was 'wild'"),
    (edit("config.yaml", lambda t: t.replace("rate: 0.002", "rate: 0.5")), "learning_rate was"),
    (edit("config.yaml", lambda t: t.replace("num_dice: 2", "num_dice: 1")), "num_dice was 2"),
    (edit("config.yaml", lambda t: t[:60] + "\t["), "Remove it"),
    (edit("config.yaml", lambda t: ""), "Remove it"),
    (edit("progress.csv", lambda t: t.replace(STEPS, "steps")), "no column"),
    (edit("progress.csv", lambda t: t[: t.rindex("\n", 0, -1) + 9]), "cut short"),
    (edit("progress.csv", lambda t: t.encode("utf-16")), "CSV UTF-8"),
    (edit("progress.csv", lambda t: t.replace("\n1024,", '\n"1,024",')), "line 3: the comma"),
    (edit("run.json", lambda t: t[:20]), "or remove it"),
    (edit("run.json", lambda t: t.replace("versions", "v")), "or remove it"),
    (remove("checkpoints"), "latest.safetensors is missing"),
    (flip_a_bit, "checksum"),
    (lambda run: shutil.copy(run.best, run.latest), "weights only"),
    (lambda run: shutil.copy(RunFolder(SAMPLES / "v1/dwarven_run").latest, run.latest), "game was"),
    (spoil("games", "dice_counts", 5), "games in progress"),
    (spoil("games", "to_move", 9), "games in progress"),
    (spoil("games", "bids_made", 2**60), "games in progress"),
    (spoil("buffer", "latest", 10**6), "rollout"),
    (spoil("opponents", "seats", 3), "opponents"),
]


@pytest.mark.parametrize(("accident", "message"), REFUSED, ids=[each[1] for each in REFUSED])
def test_an_accident_that_matters_is_refused(accident, message, run, dice):
    accident(run)
    before = files(run)
    assert message in dice("train", run.path, *LONGER, status=2).err
    assert files(run) == before


def test_fewer_steps_than_are_done_do_not_rewrite_the_record(run, dice):
    before = files(run)
    error = dice("train", run.path, "--resume", "--set", "total_steps=1000", status=2).err
    assert "already done 4,096 steps" in error
    assert files(run) == before


HARMLESS = {
    "byte-order mark": edit("progress.csv", lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")),
    "no last newline": edit("progress.csv", str.rstrip),
    "empty rows": edit("progress.csv", lambda t: t + ",,,\n\n"),
    "semicolons": edit("progress.csv", lambda t: t.replace(",", ";").replace(".", ",")),
    "sorted": edit("progress.csv", lambda t: "".join([(r := t.splitlines(True))[0], *r[:0:-1]])),
    "no config": remove("config.yaml"),
    "no record": remove("run.json"),
    "no tensorboard": remove("tensorboard"),
    "no best": remove("checkpoints/best.safetensors"),
}


@pytest.mark.parametrize("accident", HARMLESS)
def test_a_harmless_accident_changes_no_result(accident, run, unharmed, dice):
    HARMLESS[accident](run)
    dice("train", run.path, *LONGER)
    assert same_weights(load_agent(run.path), load_agent(unharmed.path))
    logs = [[(row[STEPS], row["train/loss"]) for row in r.read_log()] for r in (run, unharmed)]
    assert logs[0] == logs[1]
    assert run.best.exists() and run.record_file.exists()


def test_the_users_columns_and_notes_are_kept(run, dice):
    edit("progress.csv", lambda t: t.replace("train/loss", "mine") + ",seems flat\n")(run)
    dice("train", run.path, *LONGER)
    assert "seems flat" in run.log_file.read_text()
    assert [("mine" in row, "train/loss" in row) for row in run.read_log()][7:9] == [
        (True, False),
        (False, True),
    ]


def test_a_locked_log_neither_ends_the_training_nor_loses_rows(run, unharmed, dice, monkeypatch):
    def replace(source, target, move=os.replace):
        if Path(target).name in ("progress.csv", "learning_curve.png"):
            raise PermissionError(errno.EACCES, "Permission denied")
        move(source, target)

    shutil.rmtree(run.tensorboard)
    run.tensorboard.touch()
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        assert "progress.unsaved.csv" in dice("train", run.path, *LONGER).err
    assert len(run.read_log()) == len(unharmed.read_log()) == 10
    dice("train", run.path, "--resume")
    assert len(run.log_file.read_text().splitlines()) == 11
    assert not run.unsaved_log.exists()


def test_going_back_to_an_older_checkpoint_keeps_the_later_ones(run, unharmed, dice):
    shutil.copy(unharmed.snapshot(5120), run.snapshot(5120))
    dice("train", run.path, "--resume")
    assert list(run.snapshots()) == [2048, 4096]
    assert len(list(run.path.glob("checkpoints/abandoned/*"))) == 1


@pytest.mark.parametrize("has_copies", [True, False])
def test_a_run_with_a_partner_resumes_from_anywhere(has_copies, dice, tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "v2" / "by_face_run", "v1.2/lr=3")
    Path("c.yaml").write_text(tiny_config(ppo=BY_FACE, total_steps=1024).to_yaml())
    partner = "selfplay.partners.v1.2/lr=3/checkpoints/best.safetensors=0.5"
    dice("train", "c.yaml", "--set", partner, "--out", "whole")
    dice("train", "c.yaml", "--set", partner, "time_limit=1e-9", "--out", "runs/parts")
    shutil.rmtree("v1.2" if has_copies else "runs/parts/partners")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    dice("train", "../runs/parts", "--resume", "--set", "time_limit=null")
    assert same_weights(load_agent("../runs/parts"), load_agent("../whole"))


@pytest.mark.parametrize("name", ["bluffers", "dwarven"])
def test_every_state_that_play_reaches_passes_the_check_of_stored_ones(name):
    games = tiny_config(name, env={"num_players": 4}).make_game().batch(256, seed=0)
    random = np.random.default_rng(0)
    for _ in range(300):
        assert games.game.are_in_play(games.engine.states).all()
        games.step(games.random_actions(random))
    noise = random.integers(4, size=games.engine.states.nbytes, dtype=np.uint8)
    states = noise.view(games.game.state_dtype)
    states["status"], states["to_move"], states["won"] = 0, 0, 0
    assert not games.game.are_in_play(states).any()
