"""Asking agents for moves, and refusing answers that are not probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dice_envs.errors import AgentError
from dice_envs.game import Agent, Game, game_of
from dice_envs.jit import inlined_kernel, kernel, math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.checks import check_choice
from dice_envs.runtime.engine import Engine

_SUM_TOLERANCE = 0.01  # leaves room for half-precision networks


def make_bot(name: str, env: Any) -> Agent:
    """The heuristic bot of this name, for the game and options of `env`."""
    game = game_of(env)
    return game.bots[check_choice(f"a {game.title} bot", name, game.bots)](game)


def as_agent(spec: Any, game: Game) -> Agent:
    """A bot by name, or the agent itself, once it is known to fit the game."""
    if isinstance(spec, str):
        return make_bot(spec, game)
    if not callable(getattr(spec, "probabilities", None)):
        raise ValueError(
            "an agent is a bot's name or an object with a method "
            f"probabilities(observations, action_masks), not {spec!r}"
        )
    made_for = getattr(spec, "game", None)
    if isinstance(made_for, Game) and (differences := made_for.differences(game)):
        raise ValueError(f"agent {name_of(spec)!r} was made for {'; '.join(differences)}")
    agent: Agent = spec
    return agent


def name_of(agent: Agent) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def ask(agent: Agent, observations: Floats, masks: Bools, describe: Callable[[int], str]) -> Floats:
    """An agent's checked probabilities. `describe` puts a row's position in words, for errors."""

    def failure(problem: str, row: int) -> AgentError:
        return AgentError(f"agent {name_of(agent)!r} {problem} in this position:\n{describe(row)}")

    try:
        # The copy keeps an agent that writes to its mask from making an action legal.
        answer = np.asarray(agent.probabilities(observations, masks.copy()))
    except Exception as error:
        row = _first_failing_row(agent, observations, masks)
        raise failure(f"raised {type(error).__name__}: {error}", row) from error
    if answer.shape != masks.shape or answer.dtype.kind not in "fiub":
        raise failure(
            f"returned {answer.dtype} in shape {answer.shape}, not numbers in {masks.shape},", 0
        )
    answer = np.ascontiguousarray(answer, np.float64 if answer.dtype == np.float64 else np.float32)
    if (row := _first_unsound_row(answer, masks)) >= 0:
        raise failure(_flaw(answer[row], masks[row]), row)
    return answer


def choose(agent: Agent, engine: Engine, rows: Ints, draws: Floats) -> Ints:
    """The agent's moves in some of an engine's games, given a uniform draw for each."""
    observations, masks = engine.observe(rows)
    return sample(ask(agent, observations, masks, lambda i: engine.describe(rows[i])), draws)


def sample(weights: Floats | Bools, draws: Floats) -> Ints:
    """One action for each row, in proportion to its weight. A mask gives a uniform choice."""
    if weights.ndim != 2 or draws.shape != weights.shape[:1]:
        raise ValueError(
            f"expected weights [n, actions] and draws [n], not {weights.shape} and {draws.shape}"
        )
    actions = np.empty(len(weights), np.int64)
    if weights.dtype == np.bool_:
        _pick_legal(np.ascontiguousarray(weights).view(np.uint8), draws, actions)
    else:
        _pick_weighted(weights, draws, actions)
    return actions


@math_kernel
def _pick_weighted(weights: Any, draws: Floats, actions: Ints) -> None:
    for row in range(len(weights)):
        total = np.float32(0)
        for action in range(weights.shape[1]):
            total += weights[row, action]
        left, chosen = draws[row] * total, 0
        for action in range(weights.shape[1]):
            if weights[row, action] > 0:
                chosen = action
                left -= weights[row, action]
                if left < 0:
                    break
        actions[row] = chosen


@kernel
def _pick_legal(masks: Any, draws: Floats, actions: Ints) -> None:
    """Counts up to the chosen action eight at a time, with no branch to mispredict."""
    width = masks.shape[1]
    for row in range(len(masks)):
        mask, count = masks[row], 0
        words = mask[: width & ~7].view(np.uint64)
        for word in words:
            count += _sum_of_bytes(word)
        for action in range(width & ~7, width):
            count += mask[np.uint64(action)]
        wanted, seen, skipped, start = int(draws[row] * count), 0, 0, 0
        for word in words:
            seen += _sum_of_bytes(word)
            skipped = seen if seen <= wanted else skipped
            start += 8 * (seen <= wanted)
        chosen = start
        for step in range(7):
            skipped += mask[np.uint64(min(start + step, width - 1))]
            chosen += skipped <= wanted
        actions[row] = min(chosen, width - 1)


@inlined_kernel
def _sum_of_bytes(word: np.uint64) -> Any:
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@math_kernel
def _first_unsound_row(probabilities: Floats, masks: Bools) -> int:
    for row in range(len(masks)):
        total, unsound = np.float32(0), False
        for action in range(masks.shape[1]):
            weight = probabilities[row, action]
            total += weight
            unsound |= (weight < 0) | ((weight > 0) & (not masks[row, action]))
        if unsound or not abs(total - 1) <= _SUM_TOLERANCE:
            return row
    return -1


def _flaw(probabilities: Floats, mask: Bools) -> str:
    if not np.isfinite(probabilities).all():
        return "returned NaN or infinity"
    if (probabilities < 0).any():
        return "returned a negative probability"
    if (illegal := np.flatnonzero((probabilities > 0) & ~mask)).size:
        return f"put weight on the illegal action {illegal[0]}"
    return f"returned probabilities that sum to {probabilities.sum():.4g}, not 1,"


def _first_failing_row(agent: Agent, observations: Floats, masks: Bools) -> int:
    for row in range(len(masks)):
        try:
            agent.probabilities(observations[row : row + 1], masks[row : row + 1].copy())
        except Exception:
            return row
    return 0
