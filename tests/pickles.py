"""The objects that users pickle, and what each does next.

Under a release, `python tests/pickles.py FOLDER` freezes those that no earlier sample has.
"""

import contextlib
import dataclasses
import json
import lzma
import os
import pickle
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np

import dice_envs
import dice_training
from dice_envs.sb3 import DiceVecEnv

SAMPLES = Path(__file__).parent / "samples"
PERUDO = {"aces": "perudo", "palifico": True, "spot_on": "regain"}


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


def basics():
    objects = {f"{n} {label}": each for n in ("bluffers", "dwarven") for label, each in made(n)}
    small = dice_envs.bluffers.env(num_dice=1, num_sides=3)
    solution = dice_training.solve(small)
    experts = [
        dice_training.load_agent("expert", dice_envs.GAMES[name].env(num_players=2))
        for name in ("bluffers", "dwarven")
    ]
    return objects | {
        "symmetry": small.game.symmetry(),
        "by_face": dice_training.load_agent(SAMPLES / "v2" / "by_face_run"),
        "solution": solution,
        "strategy": solution.agent,
        "exploitability": dice_training.exploitability(small, "random"),
        "bluffers expert": type(experts[0])(
            experts[0].game, {(1, 1): experts[0].tables[1, 1]}, "expert", experts[0].fallback
        ),
        "dwarven expert": type(experts[1])(objects["dwarven network"]),
    }


def game_at(is_there, **options):
    """The first moment of a random four-player game whose view `is_there`."""
    env = dice_envs.bluffers.env(num_players=4, num_dice=3, **options)
    random = np.random.default_rng(0)
    for seed in range(100):
        env.reset(seed=seed)
        while (view := env.view()).to_move is not None:
            if is_there(view):
                return env
            is_out = env.terminations[env.agent_selection]
            env.step(None if is_out else random.choice(np.flatnonzero(env.action_masks())))
    raise AssertionError("no game got there")


def house_rules():
    """Each object in a list is played to its end, since only that shows all that it remembers."""
    ranked = {"reward": "rank", "eliminated": "terminate"}
    games = {
        "palifico": game_at(lambda v: v.palifico and v.bids and len(v.had_palifico) > 1, **PERUDO),
        "after palifico": game_at(lambda v: v.last_showdown and v.last_showdown.palifico, **PERUDO),
        "after a claim": game_at(lambda v: v.last_showdown and v.last_showdown.spot_on, **PERUDO),
        "ranked": game_at(lambda view: view.dice_counts.count(0) == 2, reward="rank"),
        "ranked leavers": game_at(lambda view: view.dice_counts.count(0) == 2, **ranked),
    }
    for label, env in games.items():
        yield from {label: [env], f"{label} snapshot": [env.snapshot()]}.items()
    options = {"num_players": 4, "num_dice": 2, "reward": "rank", **PERUDO}
    batch = dice_envs.bluffers.batch(8, seed=0, **options)
    random = np.random.default_rng(0)
    while not (
        batch.step(batch.random_actions(random))[1].any()
        and any(batch.view(row).palifico for row in range(len(batch)))
    ):
        pass
    vector = gymnasium.make_vec("dice_envs/BluffersDice-v0", 4, **options)
    vec_env = DiceVecEnv("bluffers", 4, seed=0, **options)
    vector.reset(seed=0)
    vec_env.reset()
    for step in range(9):
        for each in (vector, vec_env):
            each.step(varied(each.action_masks(), step))
    env = games["palifico"]
    yield from {
        "perudo batch": [batch],
        "perudo vector": vector,
        "perudo vec_env": vec_env,
        "perudo view": games["after a claim"].view(),
        "perudo beliefs": dice_envs.bluffers.beliefs(env, env.view(), "bayesian", tremble=0.01),
        "perudo by_face": dice_training.load_agent("pretrained", dice_envs.bluffers.env(**PERUDO)),
        "perudo bid sequence": dice_training.BidSequence(env.game, 4),
    }.items()


def facing(opponent, steps):
    """A Gymnasium environment in mid-game, which holds the opponent."""
    env = gymnasium.make("dice_envs/BluffersDice-v0", num_players=3, opponents=opponent)
    env.reset(seed=0)
    for _ in range(steps):
        if env.step(lowest(env.unwrapped.action_masks()))[2]:
            env.reset()
    return [env]


def players_and_results():
    table, pair = dice_envs.bluffers.env(num_players=3), dice_envs.bluffers.env()
    expert = dice_training.load_agent("expert", pair)
    expert.tables = {(1, 1): expert.tables[1, 1]}
    model = dice_envs.LanguagePlayer("call".format, name="caller")
    ranked = dice_envs.bluffers.env(num_players=3, num_dice=2, reward="rank", **PERUDO)
    small = dice_envs.bluffers.env(num_dice=1, num_sides=3)
    tiny = dice_training.load_config(SAMPLES / "v1" / "bluffers_run")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sweep = dice_training.sweep(tiny, "sweep", seeds=2, jobs=1)
        comparison = dice_training.compare(sweep)
    with dice_envs.trust_code():
        module_agent = dice_training.load_agent(SAMPLES / "v3" / "module_run")
    return {
        "adaptive": facing([dice_training.load_agent("adaptive", table), "probabilistic"], 25),
        "language player": facing(model, 3),
        "expert": expert,
        "plain agent": dice_training.load_agent(SAMPLES / "v1" / "dwarven_run"),
        "module agent": module_agent,
        "perudo match": dice_training.play_match(ranked, "bayesian", "random", 3, record=True),
        "model match": dice_training.play_match(small, model, "random", 2, record=True),
        "perudo tournament": dice_training.play_tournament(ranked, ["bayesian", "random"], 3),
        "by_face config": dice_training.load_config(SAMPLES / "v2" / "by_face_run"),
        "sweep": sweep,
        "comparison": comparison,
    }


def drawn_opponents_and_scores():
    table = dice_envs.make_game("bluffers", num_players=3)
    player = dice_envs.AgentPlayer("bluffer")
    retired = dice_training.load_config(SAMPLES / "v4" / "retired_run")
    return {
        "population": facing("population", 3),
        "mixture": facing(dice_envs.Mixture(["bluffer", "population", "pretrained-v2"]), 9),
        "mixed players": facing(dice_envs.Mixture([player, "population"]), 9),
        "held out": facing(["profiler", "counter"], 3),
        "ensemble": dice_training.load_agent("expert", table),
        "narrowed": dice_training.load_agent("expert", table.with_options(memory=True)),
        "retired config": SimpleNamespace(config=retired),
        "scores": dice_training.score("bluffer", SAMPLES / "v4" / "suite.yaml", processes=1),
    }


def everything():
    return basics() | dict(house_rules()) | players_and_results() | drawn_opponents_and_scores()


def varied(masks, step):
    """A legal action for each mask, which changes from step to step."""
    ranks = np.cumsum(masks, axis=-1)
    return (ranks > 7 * step % ranks[..., -1:]).argmax(axis=-1)


def ending(value):
    """All that is seen and paid from here on: in one game to its end, or in a batch's next ones."""
    if hasattr(value, "bookkeeping"):
        snapshot, value = value, value.game.env()
        value.restore(snapshot)
    seen = []
    if hasattr(value, "agent_iter"):
        first = dataclasses.asdict(value.view())
        for step, _ in enumerate(value.agent_iter()):
            observation, reward, is_out, *_ = value.last()
            seen += [*observation["observation"], reward]
            value.step(None if is_out else varied(observation["action_mask"], step))
        return [first, digest(seen)]
    if hasattr(value, "random_actions"):
        for step in range(30):
            seen += [digest(value.final_observations), digest(value.observations)]
            seen.append(digest(value.step(varied(value.action_masks, step))[0]))
        return seen
    is_over = False
    while not is_over:
        observation, _, is_over, *_ = value.step(varied(value.unwrapped.action_masks(), len(seen)))
        seen.append(digest(observation))
    return seen


def behaviour(value):
    """What an object does next, as values that JSON can hold."""
    if isinstance(value, list):
        return ending(*value)
    if isinstance(value, tuple):  # a symmetry, which Stable-Baselines3 pickles into its zips
        return [roles.twins.tolist() for roles in value]
    if hasattr(value, "chance_true"):
        return [value.chance_true(quantity, 2) for quantity in range(5)]
    if hasattr(value, "padding"):
        import torch

        games = dice_envs.bluffers.batch(4, 0, num_players=4, num_dice=3, **PERUDO)
        for _ in range(3):
            games.step(lowest(games.action_masks))
        return [part.tolist() for part in value(torch.from_numpy(games.observations))]
    if isinstance(value, os.PathLike):
        return [[str(run.path), run.status] for run in value.runs]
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
    if isinstance(value, SimpleNamespace):  # a config with keys that later releases may retire
        return value.config.model_dump(include={"game", "ppo"})
    if hasattr(value, "replays"):
        return value.summary() | {"replays": [each.to_json() for each in value.replays]}
    return value.summary() if hasattr(value, "summary") else dataclasses.asdict(value)


def frozen(folder):
    """The pickles of one release, by label."""
    return pickle.loads(lzma.decompress((folder / "objects.pickle.xz").read_bytes()))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    earlier = {label for each in (SAMPLES / "released").iterdir() for label in frozen(each)}
    pickled = {k: pickle.dumps(v) for k, v in everything().items() if k not in earlier}
    expected = {label: behaviour(pickle.loads(data)) for label, data in pickled.items()}
    folder.mkdir()
    (folder / "objects.pickle.xz").write_bytes(lzma.compress(pickle.dumps(pickled)))
    (folder / "objects.json").write_text(json.dumps(expected) + "\n")
