"""One table of a match, where games are played move by move: with players, or through wrappers."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import closing
from threading import Event
from typing import Any

import numpy as np

from dice_envs.adapters.aec import hosting
from dice_envs.adapters.wrapped import WrappedTable
from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.loops import FORFEIT
from dice_envs.runtime.rng import stream_seeds
from dice_envs.seating import Seating
from dice_training.evaluation.scoresheet import Played, new_counts, outcome, replay_of
from dice_training.storage.replays import Replay, deal_game


class CalledOffError(Exception):
    """The match has stopped at another table."""


class Table:
    """`seating` has a player in every place, and `names` go by place."""

    def __init__(
        self, game: Game, seating: Seating, names: Sequence[str], record: bool, called_off: Event
    ) -> None:
        self._game, self._seating, self._names = game, seating, names
        self._record, self._called_off = record, called_off

    def play(self, start: int, seat: int, random: np.random.Generator) -> Played:
        """One game, from the random state `start`, with the agent in `seat`."""
        self._seat, self._counts = seat, new_counts(self._game)
        self._moves: list[int] = []
        self._movers: list[int] = []
        with closing(self._seating):
            self._seating.begin(random, seat)
            before = self._invalid_replies()
            start = self._play_out(start)
        states, openers = self._engine.states, np.array(self._movers[:1] or [seat])
        results = outcome(self._game, states, np.array([seat]), openers)
        is_kept = self._record and states["status"][0] != PLAYING
        replays = [self._replay(start)] if is_kept else []
        return Played(*results, self._counts, self._invalid_replies() - before, replays)

    def _play_out(self, start: int) -> int:
        """Returns the random state that dealt the game."""
        engine = self._engine = deal_game(self._game, start)
        self._view_of: Callable[[int], Any] = lambda seat: engine.view(0, seat)
        while engine.states["status"][0] == PLAYING:
            observations, masks = engine.observe(engine.all_rows)
            self._make_move(np.array([self._ask(observations[0], masks[0])]))
        return start

    def _ask(self, observation: Floats, mask: Any) -> int:
        if self._called_off.is_set():
            raise CalledOffError
        mover = self._engine.states["to_move"].item()
        return self._seating.ask(mover, self._view_of(mover), observation, mask)

    def _make_move(self, actions: Ints) -> Floats:
        engine, game, action = self._engine, self._game, actions.item()
        mover = engine.states["to_move"].item()
        if mover == self._seat and action != FORFEIT:
            game.kernels.tally(engine.states, game.rules, engine.all_rows, actions, self._counts)
        rewards = engine.step(engine.all_rows, actions)
        self._moves.append(action)
        self._movers.append(mover)
        self._seating.tell(mover, action, self._view_of)
        return rewards

    def _replay(self, start: int) -> Replay:
        state = self._engine.states[0]
        replay = replay_of(self._game, self._names, self._seat, start, self._moves, state)
        return dataclasses.replace(replay, transcripts=self._seating.transcripts())

    def _invalid_replies(self) -> Ints:
        return np.array([player.invalid_replies for player in self._seating.by_place.values()])


class TableInWrappers(Table):
    """Its games are played in `env`, which is reset for each."""

    def __init__(self, env: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._env, self._wrapped = env, WrappedTable(env)
        self._view_of = self._wrapped.view

    def _play_out(self, start: int) -> int:
        env, seed = self._env, start % 2**32  # as much as any library takes for a seed
        with hosting(env.unwrapped, self._make_move) as self._engine:
            env.reset(seed=seed)
            while env.agents and self._engine.states["status"][0] == PLAYING:
                if any(env.last(observe=False)[2:4]):
                    env.step(None)
                else:
                    self._take_turn()
        return int(stream_seeds(seed, 1)[0])

    def _take_turn(self) -> None:
        observation, mask = self._wrapped.observe()
        if not mask.any():
            raise ValueError(
                f"the wrappers leave no legal move in this position:\n{self._engine.describe(0)}"
            )
        if (action := self._ask(observation, mask)) == FORFEIT:
            self._make_move(np.array([action]))
        else:
            self._env.step(action)

    def _replay(self, start: int) -> Replay:
        replay = super()._replay(start)
        if not _ends_as(replay, self._engine):
            raise ValueError(
                "a wrapper sets up or changes the position, so its games cannot be replayed; "
                "play them without recording"
            )
        return replay


def _ends_as(replay: Replay, played: Engine) -> bool:
    try:
        *_, (engine, _) = replay.positions()
    except ValueError:
        return False
    seats = range(replay.game.num_players)
    return all(engine.view(0, seat) == played.view(0, seat) for seat in seats)
