"""Solving a game, with the solver that its record offers."""

from typing import Any

from dice_envs.adapters.wrapped import refuse_wrappers
from dice_envs.game import game_of
from dice_envs.runtime.checks import check_positive
from dice_training.games.registry import record_of, titles_with
from dice_training.games.results import Progress, Solution

TARGET = 5e-5
SECONDS = 600.0


def solve(
    env: Any, target: float = TARGET, seconds: float = SECONDS, *, progress: Progress | None = None
) -> Solution:
    """Find an equilibrium of every round that a two-player game can reach, by discounted CFR.

    Args:
        env: An environment, a batch or a game.
        target: The exploitability at which a round counts as solved.
        seconds: The most time for each round.
        progress: Is called with the part of the work that is done, from 0 to 1.

    Returns:
        The strategy as an agent, with each round's value and exact exploitability.

    Raises:
        ValueError: If the game has no solver, or is too large for it or for this machine, or if
            `env` has a wrapper that may change the game.
    """
    game = game_of(env)
    refuse_wrappers(env, "the solver works from the game's own rules")
    if (solver := record_of(game).solve) is None:
        raise ValueError(f"the solver takes two-player {titles_with('solve')}, not {game.title}")
    target, seconds = check_positive("target", target), check_positive("seconds", seconds)
    return solver(game, target, seconds, progress or (lambda _: None))
