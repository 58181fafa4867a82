"""What each move is worth to the seat that is to move."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dice_envs.adapters.aec import DiceAECEnv
from dice_envs.adapters.single_agent import DiceEnv
from dice_envs.adapters.wrapped import wrappers_of
from dice_envs.agents import Agent, as_agent
from dice_envs.game import Game, game_of
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.checks import check_flag, check_integer, check_seed, is_list
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_training.agents.loading import load_opponent
from dice_training.games.registry import record_of
from dice_training.games.rollouts import Rollouts, play_whole_games

SAMPLES, MOST_SAMPLES = 128, 100_000


def action_values(
    env: Any,
    policy: Any = "pretrained",
    *,
    samples: int = SAMPLES,
    seed: int | None = 0,
    whole_games: bool = False,
    return_errors: bool = False,
) -> Any:
    """Estimate the mover's chance to win after each of its moves, from what that seat may know.

    The environment is left as it is.

    A shared win counts as its share, whatever the `reward` option is. All moves share the same
    samples, so their errors are correlated, and the errors cover only the sampling.
    docs/data.md has the method for each game.

    Args:
        env: An AEC or a Gymnasium environment, with a game in progress.
        policy: How every seat plays: an agent or whatever names one, or a list with one for each
            seat. It cannot be a `Player` or a population.
        samples: In how many draws of the hidden dice and of the rolls to come each move is tried.
        seed: Decides those draws. They have nothing to do with the game's own.
        whole_games: Play every sample to the end of the game, and not just of the round or turn.
            This is slower and noisier, and has no bias.
        return_errors: Also return each value's standard error.

    Returns:
        The values by action id, with NaN for an illegal action. With `return_errors`, the values
        and their errors.

    Raises:
        ValueError: If the game is over, a wrapper may change it, the policy does not fit it, or it
            has hidden information and no `redraw_hidden`.
    """
    samples = check_integer("samples", samples, 2, MOST_SAMPLES)
    check_flag("return_errors", return_errors)
    states, game = _position_of(env), game_of(env)
    policies, whole_games = _policies_of(policy, game), check_flag("whole_games", whole_games)
    values, errors = estimate_values(game, states, policies, samples, check_seed(seed), whole_games)
    return (values, errors) if return_errors else values


def estimate_values(
    game: Game,
    states: Records,
    policies: Sequence[Agent],
    samples: int = SAMPLES,
    seed: int | None = 0,
    whole_games: bool = False,
    actions: Ints | None = None,
    tremble: float = 0.0,
) -> tuple[Floats, Floats]:
    """The values and their standard errors in `states[0]`, with a loaded policy for each seat.

    `actions` are the legal moves to try, by default all of them. `Rollouts` explains `tremble`.
    """
    # A stream of its own: the seed that dealt this game must not deal the samples too.
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[4]))
    root = Engine.of(game, states[:1].copy())
    root.states["rng"] = 0
    legal = np.flatnonzero(root.observe(root.all_rows)[1][0]) if actions is None else actions
    seat = int(root.states["to_move"][0])
    sample_outcomes = record_of(game).sample_outcomes or play_whole_games
    rollouts = Rollouts(root, seat, legal, policies, samples, whole_games, random, tremble)
    outcomes = sample_outcomes(rollouts)

    values, errors = np.full((2, game.num_actions), np.nan)
    values[legal], count = outcomes.mean(axis=1).clip(0, 1), outcomes.shape[1]
    errors[legal] = outcomes.std(axis=1, ddof=1) / np.sqrt(count) if count > 1 else 0
    return values, errors


def _position_of(env: Any) -> Records:
    bare = getattr(env, "unwrapped", None)
    if not isinstance(bare, DiceAECEnv | DiceEnv):
        raise ValueError(f"action_values takes an environment of one game, not {env!r}")
    if wrappers := wrappers_of(env):
        raise ValueError(
            f"action_values cannot honour the wrapper {type(wrappers[0]).__name__}, since it tries "
            "the moves in the bare game. If that is what you want, pass env.unwrapped"
        )
    can_move = bare.action_masks().any()  # which raises before a reset
    states = bare._engine.states if isinstance(bare, DiceAECEnv) else bare._games.engine.states
    # A Gymnasium episode ends when its learner is out, although the others could play on.
    if states["status"][0] != PLAYING or (isinstance(bare, DiceEnv) and not can_move):
        raise ValueError("the game is over, so there is no move to value; call reset()")
    return states


def _policies_of(policy: Any, game: Game) -> list[Agent]:
    specs = list(policy) if is_list(policy) else [policy] * game.num_players
    if len(specs) != game.num_players:
        raise ValueError(f"give one policy, or one for each of the {game.num_players} seats")
    distinct = {id(spec): spec for spec in specs}
    loaded = {key: as_agent(load_opponent(spec, game), game) for key, spec in distinct.items()}
    return [loaded[id(spec)] for spec in specs]
