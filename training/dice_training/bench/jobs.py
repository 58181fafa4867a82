"""Random legal play, with the observation and the mask built at every decision."""

import random
from itertools import count
from typing import Any

import numpy as np

from dice_envs.adapters.batch import Batch
from dice_envs.runtime.sampling import sample
from dice_training.bench.measure import Job

PGX_STEPS, SCRIPT_STEPS = 16, 3000


def aec_job(env: Any) -> Job:
    env.reset(seed=0)
    chooser = random.Random(0)

    def play_game() -> int:
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(chooser.choice(observation["action_mask"].nonzero()[0].tolist()))
                decisions += 1
        return decisions

    return play_game


def parallel_job(env: Any) -> Job:
    env.reset(seed=0)
    chooser = random.Random(0)

    def play_game() -> int:
        (seen, infos), decisions = env.reset(), 0
        while env.agents:
            mover = next(agent for agent, info in infos.items() if info["is_turn"])
            action = chooser.choice(seen[mover]["action_mask"].nonzero()[0].tolist())
            seen, _, _, _, infos = env.step({mover: action})
            decisions += 1
        return decisions

    return play_game


def scripted_job(env: Any) -> Job:
    """It plays the same random moves each time, so that choosing them is not timed."""
    env.action_space.seed(0)
    info, script = env.reset(seed=0)[1], []
    for _ in range(SCRIPT_STEPS):
        script.append(int(env.action_space.sample(info.get("action_mask"))))
        _, _, terminated, truncated, info = env.step(script[-1])
        info = env.reset()[1] if terminated or truncated else info

    def play() -> int:
        env.reset(seed=0)
        for action in script:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(script)

    return play


def batch_job(games: Batch, reuse: bool = True) -> Job:
    generator = np.random.default_rng(0)

    def step() -> int:
        games.step(games.random_actions(generator), reuse=reuse)
        return len(games)

    return step


def open_spiel_job() -> Job:
    import pyspiel

    game, chooser = pyspiel.load_game("liars_dice", {"numdice": 5}), random.Random(0)

    def play_game() -> int:
        state, decisions = game.new_initial_state(), 0
        while state.is_chance_node():
            state.apply_action(chooser.randrange(6))
        while not state.is_terminal():
            state.observation_tensor()
            state.legal_actions_mask()
            state.apply_action(chooser.choice(state.legal_actions()))
            decisions += 1
        return decisions

    return play_game


def spiel_state_job(game: Any) -> Job:
    """As `open_spiel_job`, for a game that also has chance nodes after its first."""
    chooser = random.Random(0)

    def play_game() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(chooser.choice(state.chance_outcomes())[0])
                continue
            state.observation_tensor()
            state.legal_actions_mask()
            state.apply_action(chooser.choice(state.legal_actions()))
            decisions += 1
        return decisions

    return play_game


def pgx_job(size: int) -> Job:
    """Compiled with JAX, many steps to a call. Every step's observation is written out."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("leduc_holdem")
    step_all = jax.vmap(auto_reset(env.step, env.init))

    def step(state: Any, key: Any) -> tuple[Any, Any]:
        for_actions, for_games = jax.random.split(key)
        actions = act_randomly(for_actions, state.legal_action_mask)
        state = step_all(state, actions, jax.random.split(for_games, size))
        return state, state.observation

    @jax.jit
    def play(state: Any, key: Any) -> tuple[Any, Any]:
        return jax.lax.scan(step, state, jax.random.split(key, PGX_STEPS))

    state, calls = jax.vmap(env.init)(jax.random.split(jax.random.PRNGKey(0), size)), count(1)

    def steps() -> int:
        nonlocal state
        state, _ = jax.block_until_ready(play(state, jax.random.PRNGKey(next(calls))))
        return PGX_STEPS * size

    return steps


def gymnasium_job(envs: Any) -> Job:
    generator, (_, info) = np.random.default_rng(0), envs.reset(seed=0)

    def step() -> int:
        nonlocal info
        masks = info["action_mask"].view(np.bool_)
        info = envs.step(sample(masks, generator.random(len(masks))))[-1]
        return len(masks)

    return step


def sb3_job(envs: Any) -> Job:
    """Masks are fetched as `MaskablePPO` fetches them."""
    from sb3_contrib.common.maskable.utils import get_action_masks

    generator = np.random.default_rng(0)
    envs.seed(0)
    envs.reset()

    def step() -> int:
        masks = get_action_masks(envs)
        envs.step(sample(masks, generator.random(len(masks))))
        return len(masks)

    return step
