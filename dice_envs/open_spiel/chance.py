"""A move's random draws as chance nodes, with their true outcomes.

The rules are not written again. They run on a state that has a script, which answers the draws
that have been decided and notes the next one. So a move is played once more for each of its draws.
"""

import functools
import itertools
import math
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dice_envs.errors import ContractError
from dice_envs.game import Game
from dice_envs.jit import bound
from dice_envs.runtime.rng import BELOW, CHANCE, MOST_DRAWS, PICK, ROLL, SCRIPT

MOST_OUTCOMES = 1287  # of one node: the rolls of eight six-sided dice
UNIFORM_BYTES = 4  # a draw with more outcomes, other than a roll, takes a node for each
DEAL = -1  # in place of an action


class Node(NamedTuple):
    outcomes: list[tuple[int, float]]  # each action, with its probability
    values: Sequence[int | None]  # by action, what it adds to the answer, if it can happen
    names: list[str]


class Draw(NamedTuple):
    """The values of its nodes add up to its answer, which is then scaled."""

    nodes: tuple[Node, ...]
    scale: float = 1


CERTAIN = Draw((Node([(0, 1.0)], [0], ["go on"]),))


class Runner(threading.local):
    """Runs a game's kernels on the bytes of one state. Each thread has its own arrays."""

    def __init__(self, game: Game) -> None:
        plain, rules, kernels = game.state_dtype, game.rules, game.kernels
        fields: Any = {name: each[:2] for name, each in (plain.fields or {}).items()}
        start = -(-plain.itemsize // 8) * 8
        scripted = np.zeros(1, np.dtype(fields | {"script": (SCRIPT, start)}))
        raw, row = scripted.view(np.uint8), np.zeros(1, np.int64)
        self._state, self._script = raw[: plain.itemsize].data, raw[start:].view(np.int64).data
        self._core, self._title = raw[:16].view(np.int32).data, game.title
        actions, rewards = np.zeros(1, np.int64), np.zeros((1, game.num_players), np.float32)
        self._action, self._rewards = actions.data, rewards[0].data
        self._deal = bound(kernels.start, scripted, rules, row)
        self._step = bound(kernels.step, scripted, rules, row, actions, rewards)

        seats, observations = np.zeros(1, np.int64), np.zeros((1, game.observation_size), "f")
        masks, states = np.zeros((1, game.num_actions), np.bool_), raw[: plain.itemsize].view(plain)
        self._observe = bound(kernels.observe, states, rules, row, seats, observations, masks)
        self._seat, self._seen = seats.data, (observations[0], masks[0])

    def play(
        self, state: bytes | None, action: int, answers: tuple[int, ...]
    ) -> Draw | tuple[bytes, int | None, list[float]]:
        """The next draw, or if none is left, the new state, its mover and the rewards."""
        script = self._script
        self._state[:], self._action[0] = state or bytes(len(self._state)), action
        script[_GIVEN], script[_ASKED], script[_IS_IDLE] = len(answers), 0, 0
        for index, answer in enumerate(answers, _ANSWERS):
            script[index] = answer
        self._deal() if action == DEAL else self._step()
        if script[_ASKED] <= len(answers):
            _, _, mover, status = self._core
            return self._state.tobytes(), None if status else mover, self._rewards.tolist()
        if len(answers) == MOST_DRAWS:
            raise ContractError(f"a move of {self._title} makes over {MOST_DRAWS} random draws")
        kind, size, sides = script[_KIND : _KIND + 3]
        return _draw(kind, size, sides, tuple(script[_WEIGHTS:][:sides]) if kind == PICK else ())

    def observe(self, state: bytes, seat: int) -> tuple[np.ndarray, np.ndarray]:
        """The observation and the mask, which the next call writes over."""
        self._state[:], self._seat[0] = state, seat
        self._observe()
        return self._seen


_GIVEN, _ASKED, _IS_IDLE, _KIND, _WEIGHTS, _ANSWERS = (
    SCRIPT.fields[name][1] // 8  # type: ignore[index]
    for name in ("given", "asked", "is_idle", "kind", "weights", "answers")
)


@functools.lru_cache(4096)
def _draw(kind: int, size: int, sides: int, weights: tuple[int, ...]) -> Draw:
    if kind == ROLL:
        fitting = (n for n in range(size, 0, -1) if math.comb(n + sides - 1, n) <= MOST_OUTCOMES)
        most = next(fitting)
        return Draw(tuple(_roll(min(most, left), sides) for left in range(size, 0, -most)))
    if kind == CHANCE:
        weights = 2**53 - size, size
    elif kind == BELOW and size <= MOST_OUTCOMES:
        weights = (1,) * size
    if weights:
        outcomes = [(at, each / sum(weights)) for at, each in enumerate(weights) if each]
        values = [at if each else None for at, each in enumerate(weights)]
        return Draw((Node(outcomes, values, [f"draw {each}" for each in values]),))
    outcomes, names = [(n, 1 / 256) for n in range(256)], [f"byte {n}" for n in range(256)]
    places = range(UNIFORM_BYTES)
    nodes = tuple(Node(outcomes, [n << 8 * place for n in range(256)], names) for place in places)
    return Draw(nodes, size / 256**UNIFORM_BYTES if kind == BELOW else 1)


@functools.cache
def _roll(dice: int, sides: int) -> Node:
    """An answer has four bits for each side, which count the dice that show it."""
    rolls = list(itertools.combinations_with_replacement(range(sides), dice))
    ways = (
        math.factorial(dice) / math.prod(map(math.factorial, Counter(e).values())) for e in rolls
    )
    return Node(
        [(action, count / sides**dice) for action, count in enumerate(ways)],
        [sum(1 << 4 * side for side in roll) for roll in rolls],
        ["roll " + " ".join(str(side + 1) for side in roll) for roll in rolls],
    )
