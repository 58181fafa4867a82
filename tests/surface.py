"""Lists what programs can depend on, one fact to a line.

`python tests/surface.py > tests/samples/released/VERSION/surface.txt` freezes a release.
"""

import contextlib
import importlib
import inspect
import io
import json
import re
import shutil
import tempfile
from pathlib import Path

import gymnasium
import pettingzoo

import dice_envs
import dice_training
from dice_envs.sb3 import DiceVecEnv
from dice_training.cli import COMMANDS, main
from dice_training.config import shipped_configs

MODULES = ["dice_envs", "dice_envs.bluffers", "dice_envs.dwarven", "dice_training"]
MODULES += ["dice_training.config"]
RUN = Path(__file__).parent / "samples" / "v1" / "bluffers_run"
SMALL = {"num_dice": 1, "num_sides": 2}


def parameters(name, function):
    """Each with its place, if it can be passed by position, and whether it may be left out."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name}(#{place} is {each.name})"
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            yield f"{name}({each.name}=)"
        if each.default is not each.empty:
            yield f"{name}({each.name} is optional)"


def names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield f"{module.__name__}.{name}"
            value = getattr(module, name)
            if inspect.isroutine(value) or name in ("SelfPlayPPO", "TextInterface"):
                yield from parameters(f"{module.__name__}.{name}", value)
    yield from parameters("dice_envs.sb3.DiceVecEnv", DiceVecEnv)
    yield from (f"dice_envs.GAMES[{name!r}]" for name in dice_envs.GAMES)


def objects(folder):
    for name in ("bluffers", "dwarven"):
        env, gym_id = dice_envs.GAMES[name].env(), f"dice_envs/{name.title()}Dice-v0"
        single, vector = gymnasium.make(gym_id).unwrapped, gymnasium.make_vec(gym_id, 2)
        for each in (env, single, vector):
            each.reset(seed=0)
        yield from {
            f"{name} env": pettingzoo.make("aec", f"dice_envs/{name}_dice-v0").unwrapped,
            f"{name} started env": env,
            f"{name} game": env.game,
            f"{name} options": env.game.options,
            f"{name} view": env.view(),
            f"{name} snapshot": env.snapshot(),
            f"{name} batch": env.game.batch(2),
            f"{name} gymnasium env": single,
            f"{name} vector env": vector,
            f"{name} VecEnv": DiceVecEnv(name, 2),
            f"{name} text": dice_envs.TextInterface(env),
        }.items()
        for agent in (*env.game.bots, "pretrained", "expert"):
            yield f"{name} {agent}", dice_training.load_agent(agent, env)
    yield "by_face agent", dice_training.load_agent("pretrained", env_of(num_players=3))
    yield "symmetry", env_of().game.symmetry()
    match = dice_training.play_match(env_of(), "random", "random", 2, record=True)
    tournament = dice_training.play_tournament(env_of(), ["random", "bluffer"], 2)
    solution = dice_training.solve(env_of(**SMALL))
    config = dice_training.load_config(RUN)
    yield from {
        "match": match,
        "replay": match.replays[0],
        "tournament": tournament,
        "rating": tournament.ratings[0],
        "solution": solution,
        "round solution": solution.rounds[0],
        "exploitability": dice_training.exploitability(env_of(**SMALL), "random"),
        "config": config,
        "model": dice_training.SelfPlayPPO(config),
        "run": dice_training.train(config, folder / "again", progress=False),
    }.items()


def env_of(**options):
    return dice_envs.bluffers.env(**options)


def members(folder):
    for label, value in objects(folder):
        inherited = {
            name
            for base in type(value).__mro__
            if not base.__module__.startswith("dice_")
            for name in vars(base)
        }
        for name in set(dir(value)) - inherited:
            if not name.startswith("_") and hasattr(value, name):
                yield f"{label}: .{name}"
                member = getattr(value, name)
                if inspect.ismethod(member):
                    yield from parameters(f"{label}: .{name}", member)


def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main([str(argument) for argument in arguments])
    return out.getvalue()


def keys(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")


def commands():
    for name in COMMANDS:
        yield f"dice {name}"
        usage = printed(name, "--help").split("\n\n")[0]
        yield from (f"dice {name} {flag}" for flag in re.findall(r"--[a-z-]+", usage))
    small = ["--set", *(f"env.{key}={value}" for key, value in SMALL.items())]
    for name, *rest in [
        ["eval", "bluffer", "--games", 2],
        ["eval", "raider", "--games", 2],
        ["tournament", "bluffer", "random", "--games", 2],
        ["solve", *small],
        ["exploitability", "bluffer", *small],
    ]:
        yield from keys(json.loads(printed(name, *rest, "--json")), f"dice {name} --json: ")
        if name in ("eval", "tournament"):
            columns = printed(name, *rest, "--csv").splitlines()[0].split(",")
            yield from (f"dice {name} --csv: {column}" for column in columns)


def configs():
    yield from (f"shipped config {name}" for name in shipped_configs())
    for game in ("bluffers", "dwarven"):
        yield from keys(dice_training.make_config({"game": game}).model_dump(), f"{game} config: ")


def routes():
    from fastapi.testclient import TestClient

    from dice_training.play.app import create_app, create_replay_app

    live = create_app(seed=0)
    replays = create_replay_app(dice_training.read_replays(RUN.parent / "games.jsonl"))
    for route in (*live.routes, *replays.routes):
        yield from (f"{verb} {route.path}" for verb in getattr(route, "methods", ["MOUNT"]))
    live, replays = (TestClient(app, base_url="http://127.0.0.1") for app in (live, replays))
    yield from keys(live.get("/api/setup").json(), "setup: ")
    yield from keys(replays.get("/api/setup").json(), "replay setup: ")
    yield from keys(replays.get("/api/replays/1/3").json(), "replay: ")
    for game in ("bluffers", "dwarven"):
        table = live.post("/api/tables", json={"game": game, "players": ["random"] * 2}).json()
        yield from keys(table, f"{game} table: ")
        advice = live.get(f"/api/tables/{table['id']}/coach?agent=random").json()
        yield from keys(advice, f"{game} coach: ")


def surface(folder):
    return sorted({*names(), *members(folder), *commands(), *configs(), *routes()})


if __name__ == "__main__":
    scratch = Path(tempfile.mkdtemp())
    print(*surface(scratch), sep="\n")
    shutil.rmtree(scratch)
