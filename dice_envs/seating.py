"""The players at one table: seating them, asking them for moves, and telling them what happens."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from dice_envs.agents import name_of
from dice_envs.drawn_players import begin_game, instances_in, show_observation
from dice_envs.errors import AgentError
from dice_envs.players import AgentPlayer, Player, spawned
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import as_integer
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.loops import FORFEIT

# By a player's id, the table where it is in mid-game. A table that is dropped lets go by itself.
_BUSY_AT: "weakref.WeakValueDictionary[int, Seating]" = weakref.WeakValueDictionary()


class Seating:
    """`entrants` sit round the table in this order. Those that are no `Player` are passed over.

    A player that is listed twice, or is in mid-game at another table, is replaced by a spawn.
    """

    def __init__(self, game: BaseGame, entrants: Sequence[Any]) -> None:
        self._game = game
        self.by_place: dict[int, Player] = {}
        self.by_seat: dict[int, Player] = {}
        for place, entrant in enumerate(entrants):
            if isinstance(entrant, Player):
                self.by_place[place] = spawned(entrant) if self.has(entrant) else entrant

    def has(self, player: Player) -> bool:
        return any(instances_in(player) & instances_in(each) for each in self.by_place.values())

    def for_another_table(self) -> "Seating":
        other = Seating(self._game, ())
        other.by_place = {place: spawned(player) for place, player in self.by_place.items()}
        return other

    def only_remembering(self) -> "Seating":
        """The same places, with only the players who remember in them."""
        other = Seating(self._game, ())
        other.by_place = {place: each for place, each in self.by_place.items() if each.remembers}
        return other

    def begin(
        self, random: np.random.Generator, first_seat: int = 0, members: Sequence[int] = ()
    ) -> None:
        """A game begins, with the first entrant in `first_seat`. `members` go by place."""
        for place, player in self.by_place.items():
            if any(_BUSY_AT.get(key, self) is not self for key in instances_in(player)):
                self.by_place[place] = player = spawned(player)
            _BUSY_AT.update(dict.fromkeys(instances_in(player), self))
        seats = self._game.num_players
        self.by_seat = {(first_seat + at) % seats: each for at, each in self.by_place.items()}
        for seat, player in self.by_seat.items():
            member = members[seat - first_seat] if members else None
            with self._blaming(player, "reset"):
                begin_game(player, self._game, seat, int(random.integers(2**32)), member)

    def close(self) -> None:
        """Free the players for other tables."""
        for player in self.by_place.values():
            for key in instances_in(player):
                if _BUSY_AT.get(key) is self:
                    del _BUSY_AT[key]

    def ask(self, seat: int, view: Any, observation: Floats, mask: Bools) -> int:
        """The id of a legal action, or FORFEIT."""
        player, names = self.by_seat[seat], self._game.action_names
        legal = {names[action]: action for action in np.flatnonzero(mask).tolist()}
        show_observation(player, observation)
        with self._blaming(player, "act", view):
            move = player.act(view, list(legal))
        if isinstance(move, str):
            if move in legal or move == Player.FORFEIT:
                return int(legal.get(move, FORFEIT))
        elif (action := as_integer(move)) is not None and action in legal.values():
            return action
        raise AgentError(
            f"player {name_of(player)!r} returned {move!r:.200}, which is not a legal move, "
            f"in this position:\n{self._game.describe(view)}\n"
            f"Legal moves: {self._game.describe_moves(mask)}"
        )

    def tell(self, mover: int, action: int, view_of: Callable[[int], Any]) -> None:
        """Each player is given its own seat's view, and no other."""
        name = Player.FORFEIT if action == FORFEIT else self._game.action_names[action]
        for seat, player in self.by_seat.items():
            if getattr(player.observe, "__func__", None) is not Player.observe:  # views take time
                view = view_of(seat)
                with self._blaming(player, "observe", view):
                    player.observe(mover, name, view)

    def transcripts(self) -> dict[int, list[dict[str, Any]]]:
        """The transcripts of the players that keep one, by seat."""
        seated = sorted(self.by_seat.items())
        return {seat: [*each.transcript] for seat, each in seated if each.transcript}

    @contextmanager
    def _blaming(self, player: Player, method: str, view: Any = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, AgentError) and isinstance(player, AgentPlayer):
                raise  # it names the agent and the position already
            where = "" if view is None else f" in this position:\n{self._game.describe(view)}"
            raise AgentError(
                f"player {name_of(player)!r} raised {type(error).__name__}: {error} "
                f"(in {method}){where}"
            ) from error


class Table:
    """One game in progress, move by move, with the players of `seating` at it.

    Matches, the terminal and the browser all play at one. `view_of` gives a seat's view, if that is
    not the engine's own.
    """

    def __init__(
        self, engine: Engine, seating: Seating, view_of: Callable[[int], Any] | None = None
    ) -> None:
        self.engine, self.seating, self.view = engine, seating, view_of or partial(engine.view, 0)
        self.actions: list[int] = []
        self.movers: list[int] = []

    @property
    def mover(self) -> int:
        return int(self.engine.states["to_move"].item())

    @property
    def is_over(self) -> bool:
        return bool(self.engine.states["status"].item() != PLAYING)

    def observe(self) -> tuple[Floats, Bools]:
        """The mover's observation and mask."""
        observations, masks = self.engine.observe(self.engine.all_rows)
        return observations[0], masks[0]

    def ask(self, seen: tuple[Floats, Bools] | None = None) -> int:
        """The action of the player to move, or FORFEIT. `seen` replaces `observe`."""
        return self.seating.ask(self.mover, self.view(self.mover), *(seen or self.observe()))

    def move(self, action: int) -> Floats:
        """Make a move that is known to be legal, and tell the players. Returns its rewards."""
        self.movers.append(self.mover)
        self.actions.append(action)
        rewards = self.engine.step(self.engine.all_rows, np.array([action]))
        self.seating.tell(self.movers[-1], action, self.view)
        return rewards
