"""The objects that users pickle, and what each does next.

`python tests/pickles.py FOLDER` freezes a release's.
"""

import dataclasses
import json
import lzma
import pickle
import sys
from pathlib import Path

import gymnasium
import numpy as np

import dice_envs
import dice_training
from dice_envs.sb3 import DiceVecEnv

SAMPLES = Path(__file__).parent / "samples"


def lowest(masks):
    return np.asarray(masks).argmax(axis=-1)


def digest(array):
    return round(float(np.ravel(array) @ np.cos(np.arange(np.size(array)))), 3)


def made(name):
    env = dice_envs.GAMES[name].env(num_players=3, render_mode="ansi")
    gym_id = f"dice_envs/{name.title()}Dice-v0"
    single = gymnasium.make(gym_id, num_players=3, opponents=list(env.game.bots)[-2:])
    vector = gymnasium.make_vec(gym_id, 3, opponents="random", autoreset_mode="NextStep")
    for each in (env, single, vector):
        each.reset(seed=0)
    vec_env = DiceVecEnv(name, 3, seed=0)
    vec_env.reset()
    random = np.random.default_rng(0)
    for _ in range(20):
        env.step(random.choice(np.flatnonzero(env.action_masks())))
        if getattr(env.view(), "last_showdown", None) or getattr(env.view(), "challenge", None):
            break
    match = dice_training.play_match(env, "random", "random", 2, record=True)
    yield from {
        "env": env,
        "gymnasium": single,
        "vector": vector,
        "vec_env": vec_env,
        "batch": dice_envs.GAMES[name].batch(3, seed=0, num_threads=2),
        "snapshot": env.snapshot(),
        "view": env.view(),
        "options": env.game.options,
        "text": dice_envs.TextInterface(env),
        "match": match,
        "tournament": dice_training.play_tournament(env, ["random", "random"], 2),
        "network": dice_training.load_agent(SAMPLES / "v1" / f"{name}_run"),
        "config": dice_training.load_config(SAMPLES / "v1" / f"{name}_run"),
    }.items()
    yield from ((bot, dice_envs.make_bot(bot, env)) for bot in env.game.bots)


def everything():
    objects = {f"{n} {label}": each for n in ("bluffers", "dwarven") for label, each in made(n)}
    small = dice_envs.bluffers.env(num_dice=1, num_sides=3)
    solution = dice_training.solve(small)
    experts = [
        dice_training.load_agent("expert", dice_envs.GAMES[name].env(num_players=2))
        for name in ("bluffers", "dwarven")
    ]
    return objects | {
        "by_face": dice_training.load_agent(SAMPLES / "v2" / "by_face_run"),
        "solution": solution,
        "strategy": solution.agent,
        "exploitability": dice_training.exploitability(small, "random"),
        "bluffers expert": type(experts[0])(
            experts[0].game, {(1, 1): experts[0].tables[1, 1]}, "expert", experts[0].fallback
        ),
        "dwarven expert": type(experts[1])(objects["dwarven network"]),
    }


def behaviour(value):
    """What an object does next, as values that JSON can hold."""
    if hasattr(value, "probabilities"):
        games = value.game.batch(4, 0, **value.game.option_values())
        games.step(lowest(games.action_masks))
        return digest(value.probabilities(games.observations, games.action_masks))
    if hasattr(value, "agent_iter"):
        return [(value.step(lowest(value.action_masks())), value.render()) for _ in range(3)]
    if hasattr(value, "random_actions"):
        steps = (value.step(lowest(value.action_masks)) for _ in range(40))
        return [digest(value.observations) for _ in steps][-1]
    if hasattr(value, "step"):
        steps = 1 if isinstance(value, gymnasium.Env) else 40
        moves = (lowest(value.unwrapped.action_masks()) for _ in range(steps))
        return [digest(value.step(move)[0]) for move in moves][-1]
    if hasattr(value, "bookkeeping"):
        env = value.game.env(**value.game.option_values())
        env.restore(value)
        return digest(env.state())
    if hasattr(value, "prompt"):
        return value.prompt()
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "replays"):
        return value.summary() | {"replays": [each.to_json() for each in value.replays]}
    return value.summary() if hasattr(value, "summary") else dataclasses.asdict(value)


if __name__ == "__main__":
    folder, pickled = Path(sys.argv[1]), {k: pickle.dumps(v) for k, v in everything().items()}
    (folder / "objects.pickle.xz").write_bytes(lzma.compress(pickle.dumps(pickled)))
    expected = {label: behaviour(pickle.loads(data)) for label, data in pickled.items()}
    (folder / "objects.json").write_text(json.dumps(expected) + "\n")
