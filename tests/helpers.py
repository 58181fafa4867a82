import sys
import time
from pathlib import Path

import numpy as np
import pytest

from dice_envs import GAMES
from dice_envs.runtime.sampling import sample
from dice_training.storage import replays
from dice_training.storage.archive import read_archive
from dice_training.storage.run_folder import RunFolder

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "samples"
DICE = [sys.executable, "-m", "dice_training"]
ONE_DIE = {"num_dice": 1, "single_round": True, "aces": "wild_high"}
TINY = {"n_envs": 64, "n_steps": 8, "batch_size": 128, "net_arch": [32], "learning_rate": 2e-3}
BY_FACE = {"network": "by_face", "optimizer": "soap", "net_arch": [8, 8]}
EVERYTHING = {  # of `selfplay`
    "pool_share": 0.3,
    "pool_size": 2,
    "snapshot_every": 500,
    "bots": {"random": 0.2},
    "magnet_coef": 0.1,
    "averaging_rate": 0.5,
    "waiting_values": True,
}

both_games = pytest.mark.parametrize("name", ["bluffers", "dwarven"])


def make_env(name, seed=0, position=None, **options):
    env = GAMES[name].env(**options)
    env.reset(seed=seed, options=position)
    return env


def gym_id(name):
    return f"dice_envs/{name.title()}Dice-v0"


def random_action(env, random):
    observation, _, terminated, truncated, _ = env.last()
    if terminated or truncated:
        return None
    return int(random.choice(np.flatnonzero(observation["action_mask"])))


def play(env, *moves):
    for move in moves:
        env.step(env.action_id(move))


def finish(env, seed=0):
    """Play at random to the end. Returns all that was seen, for comparing games."""
    random, seen = np.random.default_rng(seed), []
    for agent in env.agent_iter():
        observation, *rest = env.last()
        seen.append((agent, observation["observation"].tobytes(), *rest))
        env.step(random_action(env, random))
    return seen


def positions(game, count=64, steps=40, agent=None):
    """Observations and masks from all stages of play."""
    games, random, seen = game.batch(count, 0, **game.option_values()), np.random.default_rng(0), []
    for _ in range(steps):
        seen.append((games.observations, games.action_masks))
        weights = agent.probabilities(*seen[-1]) if agent else games.action_masks
        games.step(sample(weights, random.random(count)))
    return tuple(np.concatenate(part) for part in zip(*seen, strict=True))


def tiny_config(game="bluffers", ppo=None, **values):
    from dice_training import make_config

    basics = {"game": game, "total_steps": 4096, "evaluation": {"games": 20, "every": 2048}}
    return make_config(basics | {"ppo": TINY | (ppo or {})} | values)


def weights_of(agent):
    if isinstance(agent.actor_layers, dict):
        return list(agent.actor_layers.values())
    return [array for layer in agent.actor_layers + agent.critic_layers for array in layer]


def same_weights(first, second):
    pairs = zip(weights_of(first), weights_of(second), strict=True)
    return all(np.array_equal(*pair) for pair in pairs)


def saved_steps(run):
    latest = RunFolder(Path(run)).latest
    return read_archive(latest, "checkpoint")["steps"] if latest.exists() else -1


def wait_for_progress(process, run):
    start, deadline = max(0, saved_steps(run)), time.monotonic() + 200
    while saved_steps(run) <= start:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


def uniform_actor(collector):
    return lambda inputs: np.zeros((len(inputs), collector.encoder.num_moves), np.float32)


def watch_replays(monkeypatch):
    """Return a list that gains each replay as it is played through."""
    played, history_of = [], replays.history_of
    monkeypatch.setattr(replays, "history_of", lambda game: played.append(game) or history_of(game))
    return played
