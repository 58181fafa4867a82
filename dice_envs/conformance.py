"""Playing a game at random, to see that it keeps the contract of `Game`."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from dice_envs.agents import ask
from dice_envs.errors import ContractError
from dice_envs.game import Game
from dice_envs.registry import check_class
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.checks import check_integer
from dice_envs.runtime.core import PLAYING, TERMINATED, TRUNCATED, seat_to_move, winners
from dice_envs.runtime.engine import Engine
from dice_envs.text.interface import parse_reply

MOST_MOVES = 20_000
GUARD, GUARD_BYTE = 256, 0x42  # what lies on both sides of each array that a kernel writes


def check_game(game: type[Game] | Game, games: int = 20, seed: int = 0) -> None:
    """Play random games, and check the rules, observations, rewards, text and bots at each move.

    It finds an empty mask, a write outside a vector, a field that `start_game` does not set, and an
    observation that leaks future rolls or what `redraw_hidden` changes. It does not register the
    game.

    Args:
        game: A subclass of `Game`, which is checked at its default options, or an instance.
        games: How many to play.
        seed: Fixes the rolls and the moves.

    Raises:
        ContractError: At the first fault, with its cause and where it showed.
    """
    check_class(type(game) if isinstance(game, Game) else game)
    games, where = check_integer("games", games, 1), "before play"
    try:
        trial = _Trial(game if isinstance(game, Game) else game(), seed)
        for number in range(1, games + 1):
            where = f"at the start of game {number}"
            trial.start()
            for move in range(1, MOST_MOVES + 2):
                where = f"at move {move} of game {number}"
                _require(move <= MOST_MOVES, "the game does not end; give it a limit of turns")
                if not trial.move():
                    break
        where = f"in {games} games"
        _require(trial.has_paid, "no reward was ever paid; end the game with end_game")
    except Exception as error:
        cause = error if isinstance(error, ContractError) else f"{type(error).__name__}: {error}"
        raise ContractError(f"{game.title} breaks the contract {where}: {cause}") from error


class _Trial:
    """One game in a fresh state, beside its twin in a state that earlier games have used."""

    def __init__(self, game: Game, seed: int) -> None:
        _check_description(game)
        self._game, self._random, self.has_paid = game, np.random.default_rng(seed), False
        self._engine, self._twin, self._other = (Engine(game, 1) for _ in range(3))
        self._rows, self._bots = self._engine.all_rows, [*map(game.make_bot, game.bots)]
        self._hides = type(game).redraw_hidden is not Game.redraw_hidden

    def start(self) -> None:
        self._engine.states.view(np.uint8)[:] = 0
        deal = int(self._random.integers(2**63))
        for engine in (self._engine, self._twin):
            engine.start(self._rows, seed=deal)
        _require(self._engine.states["status"][0] == PLAYING, "start_game ends the game")

    def move(self) -> bool:
        """Returns whether the game goes on."""
        game, engine, state = self._game, self._engine, self._engine.states[0]
        mover = int(state["to_move"])
        _require(0 <= mover < game.num_players, f"to_move is {mover}, which is not a seat")
        _require(not state["out"][mover], f"seat {mover} is to move, though it is out")
        observation, mask = self._check_seats()[mover]
        self._check_mask(mask)
        for bot in self._bots:
            ask(bot, observation[None], mask[None], engine.describe)

        action, before = int(self._random.choice(np.flatnonzero(mask))), engine.view(0, mover)
        name = game.action_names[action]
        read = parse_reply(game, name, before, mask)
        _require(read == action, f"read_moves takes {name!r} for {game.action_names[read]!r}")
        self._play(action)
        lines = [game.describe(before), *game.narrate(before, action, engine.view(0, mover))]
        _require(all(isinstance(line, str) for line in lines), "describe and narrate give text")
        if state["status"] != PLAYING:
            self._check_seats()
            self._check_ending()
        return bool(state["status"] == PLAYING)

    def _check_seats(self) -> list[tuple[Floats, Bools]]:
        game, engine = self._game, self._engine
        before, seen = engine.states.tobytes(), []
        for seat in range(game.num_players):
            observation, mask = self._observe(seat)
            view = engine.view(0, seat)
            _require(engine.states.tobytes() == before, "observing a game changes its state")
            _require((np.abs(observation) <= 1).all(), "an observation is not finite, or beyond ±1")
            _require(
                (view.seat, view.to_move, tuple(view.winners))
                == (seat, seat_to_move(engine.states[0]), winners(engine.states[0])),
                "a view's seat, to_move or winners is not the game's",
            )
            known = _known(engine, seat)
            self._check_leaks(seat, known)
            _require(
                _known(self._twin, seat) == known,
                "two games with the same rolls and moves differ: start_game must set every field, "
                "and all chance must come from the game's own random stream",
            )
            seen.append((observation, mask))
        return seen

    def _observe(self, seat: int) -> tuple[Floats, Bools]:
        game, states, seats = self._game, self._engine.states, np.array([seat])
        vector, check_vector = _guarded(game.observation_size, np.float32)
        mask, check_mask = _guarded(game.num_actions, np.bool_)
        privileged, check_privileged = _guarded(game.privileged_size, np.float32)
        game.kernels.observe(states, game.rules, self._rows, seats, vector, mask)
        game.kernels.reveal(states, game.rules, self._rows, seats, privileged)
        check_vector("write_observation writes outside its vector")
        check_mask("write_mask writes outside its mask")
        check_privileged("write_privileged writes outside its vector")
        return vector[0], mask[0]

    def _check_leaks(self, seat: int, known: Any) -> None:
        other, leaks = self._other, f"what seat {seat} observes leaks"
        other.states[:] = self._engine.states
        other.seed(int(self._random.integers(2**63)))
        _require(_known(other, seat) == known, f"{leaks} the rolls to come")
        if self._hides:
            self._game.redraw_hidden(other.states, seat)
            _require(_known(other, seat) == known, f"{leaks} what redraw_hidden changes")

    def _check_mask(self, mask: Bools) -> None:
        _require(mask.any(), "the mask is empty: the seat to move has no legal action")
        actions = np.arange(len(mask))
        self._engine.mark_illegal(np.zeros(len(mask), np.int64), actions)
        _require(np.array_equal(actions >= 0, mask), "write_mask disagrees with is_legal")

    def _play(self, action: int) -> None:
        game, actions = self._game, np.array([action])
        shape = f"rewards has one entry for each of the {game.num_players} seats"
        rewards, check_rewards = _guarded(game.num_players, np.float32)
        game.kernels.step(self._engine.states, game.rules, self._rows, actions, rewards)
        check_rewards(f"play writes outside its rewards; {shape}")
        _require(np.isfinite(rewards).all(), "a reward is not finite")
        twins = np.zeros(game.num_players, np.float32)
        result = type(game).play(self._twin.states[0], game.rules[0], action, twins)
        _require(result is None, f"play returns a value, but must write what it pays; {shape}")
        _require(np.array_equal(twins, rewards[0]), "the same rolls and moves pay other rewards")
        self.has_paid |= bool(rewards.any())

    def _check_ending(self) -> None:
        state = self._engine.states[0]
        won = winners(state)
        _require(state["status"] in (TERMINATED, TRUNCATED), "end the game with end_game")
        _require(max(won, default=0) < self._game.num_players, f"the winners {won} are not seats")
        _require(
            bool(won) == (state["status"] == TERMINATED),
            "a finished game has a winner, and a truncated one has none",
        )


def _check_description(game: Game) -> None:
    names = getattr(game, "action_names", ())
    _require(
        names and all(isinstance(name, str) for name in names) and len(set(names)) == len(names),
        "action_names must be distinct strings",
    )
    _require(game.layout, "observation_sections is empty")
    _require(game.default_bot in game.bots, f"default_bot {game.default_bot!r} is not in bots")
    again = type(game)(**json.loads(json.dumps(game.option_values())))
    _require(again.options == game.options, "its options change when they are stored as JSON")
    type(game)()  # every option has a default
    _require(isinstance(game.rules_text(), str), "rules_text gives text")


def _known(engine: Engine, seat: int) -> tuple[Any, ...]:
    arrays = engine.observe_seats(engine.all_rows, np.array([seat]))
    return *(array.tobytes() for array in arrays), repr(engine.view(0, seat))


def _guarded(size: int, dtype: Any) -> tuple[Any, Callable[[str], None]]:
    """An array [1, size], and a check that nothing was written beside it."""
    memory = np.full(2 * GUARD + size * np.dtype(dtype).itemsize, GUARD_BYTE, np.uint8)

    def check(problem: str) -> None:
        _require((np.append(memory[:GUARD], memory[-GUARD:]) == GUARD_BYTE).all(), problem)

    return memory[GUARD:-GUARD].view(dtype).reshape(1, size), check


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ContractError(problem)
