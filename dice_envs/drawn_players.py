"""Populations and mixtures as players, for tables where games go one at a time."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from dice_envs.agents import Agent, Narrowed, is_drawn, name_of
from dice_envs.players import AgentPlayer, Player, SetByReset, fingerprint_of, spawned
from dice_envs.population import MemberAgent, Population, pick_entries
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.view_sources import source_of


class MemberPlayer(AgentPlayer):
    """Plays each game as one member of a population.

    `reseed` draws the member. A table that makes the draws itself then sets `member`.
    """

    is_drawn = True
    remembers = False
    member = 0

    def __init__(self, population: Population) -> None:
        super().__init__(population)  # type: ignore[arg-type]

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.member = _member_for(seed)

    def reset(self, game: Any, seat: int) -> None:
        vars(self).pop("observation", None)
        self._fitted, self._game = (
            MemberAgent(self._agent, np.array([self.member], np.uint64)),
            game,
        )

    def fingerprint(self, game: Any) -> Any:
        return fingerprint_of(self._agent, game)


class MixedPlayer(Player):
    """Hands each game to one of `players`. It takes `member` as a `MemberPlayer` does."""

    is_drawn = True
    member = 0
    observation: Floats
    _drawn: Any = SetByReset()
    _defined_by = ("players", "_shares")

    def __init__(
        self, name: str, players: list[Player], shares: Sequence[float], labels: Sequence[str]
    ) -> None:
        self.name, self.players, self._shares, self._labels = name, players, shares, labels
        self.remembers = any(each.remembers for each in players)
        self.splittable = all(each.splittable or not each.remembers for each in players)
        self._seed = 0

    def reseed(self, seed: int) -> None:
        self._seed, self.member = seed, _member_for(seed)

    def reset(self, game: Any, seat: int) -> None:
        vars(self).pop("observation", None)
        indices, inner = pick_entries(np.array([self.member], np.uint64), self._shares)
        self._drawn = self.players[indices.item()]
        begin_game(self._drawn, game, seat, self._seed, inner.item())
        self._note_counts()

    def observe(self, mover: int, action: str, view: Any) -> None:
        self._drawn.observe(mover, action, view)
        self._note_counts()

    def act(self, view: Any, legal: list[str]) -> str | int:
        if hasattr(self, "observation"):  # a loop of one's own need not set it
            show_observation(self._drawn, self.observation)
        move = self._drawn.act(view, legal)
        self._note_counts()
        return move

    def spawn(self) -> Self:
        other = copy.copy(self)
        spawns = {id(each): each for each in self.players}
        spawns = {key: spawned(each) for key, each in spawns.items()}
        other.players = [spawns[id(each)] for each in self.players]
        vars(other).pop("_drawn", None)
        return other

    def fingerprint(self, game: Any) -> Any:
        fingerprints = (fingerprint_of(each, game) for each in self.players)
        return list(zip(self._labels, self._shares, fingerprints, strict=True))

    def _note_counts(self) -> None:
        """A match counts the change within a game, so the drawn player's counts serve."""
        drawn = self._drawn
        self.invalid_replies, self.fallback_moves = drawn.invalid_replies, drawn.fallback_moves
        self.transcript = drawn.transcript


class NarrowedPlayer(MixedPlayer):
    """A player of `game`, at a table whose views also have sections that it is not to see."""

    def __init__(self, player: Player, game: BaseGame) -> None:
        super().__init__(name_of(player), [player], [1.0], [name_of(player)])
        self.is_drawn, self._game = is_drawn(player), game

    def reset(self, game: Any, seat: int) -> None:
        self._drawn = self.players[0]
        begin_game(self._drawn, self._game, seat, self._seed, self.member)
        self._note_counts()

    def observe(self, mover: int, action: str, view: Any) -> None:
        super().observe(mover, action, self._narrowed(view))

    def act(self, view: Any, legal: list[str]) -> str | int:
        vars(self).pop("observation", None)  # the player finds its own from the view
        return super().act(self._narrowed(view), legal)

    def _narrowed(self, view: Any) -> Any:
        wide, states = source_of(view)[1], np.zeros(1, self._game.state_dtype)
        for name in states.dtype.names or ():
            states[name] = wide[name][tuple(map(slice, states[name].shape))]
        return Engine.of(self._game, states).view(0, view.seat)


def narrowed(opponent: Any, made_for: BaseGame, table: BaseGame) -> Any:
    """The opponent at a table that shows more, where it sees only what `made_for` shows."""
    if made_for.observation_size == table.observation_size:
        return opponent
    if isinstance(opponent, Player | Population):
        return NarrowedPlayer(as_player(opponent), made_for)
    return Narrowed(opponent, made_for, table)


def as_player(opponent: Agent | Population | Player) -> Player:
    if isinstance(opponent, Player):
        return opponent
    return MemberPlayer(opponent) if isinstance(opponent, Population) else AgentPlayer(opponent)


def begin_game(player: Player, game: Any, seat: int, seed: int, member: int | None) -> None:
    """Without a `member`, a player that is drawn takes its draw from `seed`."""
    player.reseed(seed)
    if member is not None and isinstance(player, MemberPlayer | MixedPlayer):
        player.member = member
    player.reset(game, seat)


def show_observation(player: Player, observation: Floats) -> None:
    if isinstance(player, AgentPlayer | MixedPlayer):
        player.observation = observation


def instances_in(player: Player) -> set[int]:
    """The ids of a player and of all those that it may hand a game to."""
    inner = player.players if isinstance(player, MixedPlayer) else ()
    return {id(player)}.union(*map(instances_in, inner))


def _member_for(seed: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=[0]).generate_state(1, np.uint64)[0])
