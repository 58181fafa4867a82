"""OpenSpiel's bots and policies as players."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import pyspiel

from dice_envs.open_spiel.chance import DEAL
from dice_envs.open_spiel.game import load_game
from dice_envs.open_spiel.history import History, Position, move_text
from dice_envs.open_spiel.state import SpielState
from dice_envs.players import Player, SetByReset
from dice_envs.runtime.core import seat_to_move
from dice_envs.runtime.view_sources import source_of


class OpenSpielPlayer(Player):
    """One of OpenSpiel's bots or policies as a player.

    On its turn the bot gets a state with the seat's true information state. All that the seat
    cannot see has been drawn anew in it, so the bot cannot cheat. The state's `history()` is empty,
    and `inform_action` is never called.

    A match's seed fixes the moves of a policy, but a `pyspiel.Bot` has its own seed.

    Args:
        make_bot: Is called once for each seat, with the `pyspiel.Game` and the seat. It returns a
            `pyspiel.Bot`, or a policy with `action_probabilities(state)`.
        name: Its name in results.

    Raises:
        ValueError: If `make_bot` is not a function. From `act`, if it returns something else, or
            the game does not say what a seat cannot see.
    """

    remembers = False
    _game: Any = SetByReset()
    _defined_by = ("_make_bot",)

    def __init__(self, make_bot: Callable[[Any, int], Any], name: str = "open_spiel") -> None:
        if not callable(make_bot):
            raise ValueError(f"make_bot must be a function of (game, seat), not {make_bot!r:.80}")
        self._make_bot, self.name = make_bot, name
        self._random = np.random.default_rng()
        self._bots: dict[int, tuple[Any, Any]] = {}  # by seat: the pyspiel.Game and the bot

    def reseed(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def reset(self, game: Any, seat: int) -> None:
        if game is not vars(self).get("_game"):
            self._bots = {}
        self._game, self._seat, self._past = game, seat, History()
        self._stream: int | None = None
        if seat in self._bots and isinstance(bot := self._bots[seat][1], pyspiel.Bot):
            bot.restart()

    def observe(self, mover: int, action: str, view: Any) -> None:
        if action != self.FORFEIT:
            number = self._game.action_id(action)
            self._note(view, move_text(self._game, mover, number), number)

    def act(self, view: Any, legal: list[str]) -> str | int:
        spiel_game, bot = self._seated_bot(self._game, self._seat)
        if not self._past:
            self._note(view, "", DEAL)
        elif repr(self._past[-1].engine().view(0, self._seat)) != repr(view):
            raise ValueError("an OpenSpielPlayer must be told of every move; call observe()")
        state = SpielState(spiel_game, self._past.resampled(self._seat, self._new_seed()))
        return str(self._game.action_name(self._choose(bot, state)))

    def spawn(self) -> Self:
        """The copies share `make_bot`, and so whatever it has trained."""
        return copy.deepcopy(self, {id(self._make_bot): self._make_bot})

    def __getstate__(self) -> dict[str, Any]:
        """Bots that are written in C++ cannot be copied, so a copy makes its own."""
        return vars(self) | {"_bots": {}}

    def policy_of(self, game: Any, seat: int) -> Any:
        """The seat's policy, or None if it has a `pyspiel.Bot`, which gives no probabilities."""
        bot = self._seated_bot(game, seat)[1]
        return None if isinstance(bot, pyspiel.Bot) else bot

    def probabilities_after(
        self, game: Any, seat: int, states: Sequence[Any], actions: Sequence[int]
    ) -> Iterable[tuple[int, float]]:
        """Those of the seat's policy, given the state at the start and after each of `actions`."""
        past = History()
        for state, action in zip(states, [DEAL, *actions], strict=True):
            move = move_text(game, past[-1].to_move or 0, action) if past else ""
            mover = seat_to_move(state[0])
            past = past.then(Position(game, state.tobytes(), mover, move, action, not past))
        spiel_game, policy = self._seated_bot(game, seat)
        weights: dict[int, float] = policy.action_probabilities(SpielState(spiel_game, past))
        return ((action, weight / sum(weights.values())) for action, weight in weights.items())

    def _seated_bot(self, game: Any, seat: int) -> tuple[Any, Any]:
        if game is not vars(self).get("_game"):
            self._game, self._bots = game, {}
        if seat not in self._bots:
            spiel_game = load_game(game)
            bot = self._make_bot(spiel_game, seat)
            if not (isinstance(bot, pyspiel.Bot) or hasattr(bot, "action_probabilities")):
                raise ValueError(
                    f"make_bot must return a pyspiel.Bot or a policy, not {bot!r:.80}. Wrap a "
                    "learning agent in OpenSpiel's RLAgentPolicy, with use_observation=True"
                )
            self._bots[seat] = spiel_game, bot
        return self._bots[seat]

    def _choose(self, bot: Any, state: SpielState) -> Any:
        if not isinstance(bot, pyspiel.Bot):
            actions, weights = zip(*bot.action_probabilities(state).items(), strict=True)
            probabilities = np.array(weights, np.float64)
            return self._random.choice(actions, p=probabilities / probabilities.sum())
        # The `step` of these C++ bots releases the GIL, and so crashes on a game in Python.
        if bot.provides_policy() or isinstance(bot, pyspiel.MCTSBot):
            return bot.step_with_policy(state)[1]
        return bot.step(state)

    def _note(self, view: Any, move: str, action: int) -> None:
        """The true state is dropped at once, so that no bot can reach it."""
        game, states = source_of(view)
        rolled, self._stream = self._stream != states["rng"].item(), states["rng"].item()
        position = Position(game, states.tobytes(), seat_to_move(states[0]), move, action, rolled)
        self._past = self._past.then(position.redrawn(self._seat, self._new_seed()))

    def _new_seed(self) -> int:
        return int(self._random.integers(2**63))
