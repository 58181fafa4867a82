import importlib
import json
import os
import sys
from types import SimpleNamespace

import absl.logging
import pytest

# A library that configures logging makes absl close its stream, which must not be pytest's capture.
absl.logging.get_absl_handler().python_handler.stream = sys.__stderr__
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(autouse=True)
def _patient_exploiters(request, monkeypatch):
    """However slow the machine, a short search gives a result, unless a test is about its limit."""
    if request.path.name != "test_time_limits.py":
        monkeypatch.setattr("dice_training.games.timing.GRACE", 1e6)


@pytest.fixture
def dice(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder."""
    from dice_training.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))

    def run(*arguments, status=0):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished run of Bluffer's Dice with two dice each. Tests must not change it."""
    from dice_training import train
    from helpers import tiny_config

    config = tiny_config(env={"num_dice": 2})
    return train(config, tmp_path_factory.mktemp("runs") / "tiny", progress=False).path


@pytest.fixture
def own_game(monkeypatch):
    """Imports examples/own_game.py when called. Games that the test registers are forgotten."""
    import gymnasium
    import pettingzoo.env_registry.registration as zoo

    from dice_envs import registry
    from dice_envs.runtime import imports
    from helpers import ROOT

    tables = (registry.GAMES, registry._BY_ID, imports._NAMED, gymnasium.registry, zoo.aec_registry)
    tables += (zoo.parallel_registry,)
    before = [dict(table) for table in tables]

    def forget():
        sys.modules.pop("own_game", None)
        for table, content in zip(tables, before, strict=True):
            table.clear()
            table.update(content)

    def load():
        return importlib.import_module("own_game")

    load.forget = forget
    monkeypatch.syspath_prepend(ROOT / "examples")
    yield load
    forget()
