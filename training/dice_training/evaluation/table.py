"""One table of a match, where games are played move by move: with players, or through wrappers."""

import dataclasses
from contextlib import closing
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from dice_envs.adapters.aec import hosting
from dice_envs.adapters.wrapped import WrappedTable
from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.loops import FORFEIT
from dice_envs.runtime.rng import stream_seeds
from dice_envs.seating import Seating, Table
from dice_training.evaluation.deals import by_seat
from dice_training.evaluation.saved_work import MemoryCheck
from dice_training.evaluation.scoresheet import Played, Scoresheet, new_counts, outcome, replay_of
from dice_training.storage.match_file import SavedGame
from dice_training.storage.replays import Replay, deal_game

SEEDS = 2**32  # Some libraries take no larger seed.


class CalledOffError(Exception):
    """The match has stopped at another table."""


class Fixture(NamedTuple):
    """One game of a match, before it is played."""

    number: int
    start: int  # the random state that it is dealt from
    seat: int  # the agent's
    members: list[int]  # by place, the draws of populations and mixtures
    random: np.random.Generator  # for the players' own choices
    saved: SavedGame | None


class MatchTable:
    """`seating` has a player in every place."""

    def __init__(self, game: Game, seating: Seating, sheet: Scoresheet, called_off: Event) -> None:
        self._game, self._players, self._sheet = game, seating, sheet
        self._called_off, self._memory = called_off, MemoryCheck(game)

    @staticmethod
    def deal_from(start: int) -> int:
        """The random state that a replay of the game begins with."""
        return start

    def play(self, fixture: Fixture) -> Played:
        """Play one game and save it, or go through a saved game without asking for any move."""
        self._seat, self._saved, self._counts = fixture.seat, fixture.saved, new_counts(self._game)
        # Players who remember watch a saved game, to learn from it what they had learnt.
        self._seating = self._players.only_remembering() if self._saved else self._players
        with closing(self._seating):
            self._seating.begin(fixture.random, self._seat, fixture.members)
            players = self._players.only_remembering().by_place.values()
            self._memory.begin([*players] if self._sheet.is_saved else [], self._saved)
            before = self._reply_counts()
            self._play_out(fixture.start)
            memory = self._memory.end()
        states, movers = self._table.engine.states, self._table.movers
        seats = self._game.num_players
        if self._saved:
            counts = self._saved.invalid_replies, self._saved.fallback_moves
            replies = np.roll(counts, -self._seat, axis=1)
        else:
            replies = self._reply_counts() - before
            if self._sheet.wants_replays and self._table.is_over:
                invalid, fallbacks = (by_seat(row, self._seat) for row in replies.tolist())
                replay = self._replay(self.deal_from(fixture.start))
                self._sheet.keep([SavedGame(fixture.number, replay, invalid, fallbacks, memory)])
        openers = np.array(movers[:1] or [self._seat])
        results = outcome(self._game, states, np.array([self._seat]), openers)
        moves = [movers.count((self._seat + place) % seats) for place in range(seats)]
        return Played(*results, self._counts, np.vstack([moves, replies]))

    def _play_out(self, start: int) -> None:
        self._table = Table(deal_game(self._game, start), self._seating)
        while not self._table.is_over:
            self._make_move(np.array([self._ask()]))

    def _ask(self, seen: Any = None) -> int:
        if self._called_off.is_set():
            raise CalledOffError
        if self._saved:
            return self._saved.replay.actions[len(self._table.actions)]
        return self._table.ask(seen)

    def _make_move(self, actions: Ints) -> Floats:
        table, engine, game = self._table, self._table.engine, self._game
        if self._saved:  # A wrapper may have changed the saved move on its way here.
            action = self._saved.replay.actions[len(table.actions)]
            actions = np.array([action]) if action == FORFEIT else engine.check_one(action, False)
        if table.mover == self._seat and actions.item() != FORFEIT:
            game.kernels.tally(engine.states, game.rules, engine.all_rows, actions, self._counts)
        return table.move(actions.item())

    def _replay(self, deal: int) -> Replay:
        moves, state = self._table.actions, self._table.engine.states[0]
        replay = replay_of(self._game, self._sheet.names, self._seat, deal, moves, state)
        return dataclasses.replace(replay, transcripts=self._seating.transcripts())

    def _reply_counts(self) -> Ints:
        """[2, places]: the players' running counts of invalid replies and of fallback moves."""
        players = self._players.by_place.values()
        return np.array([(each.invalid_replies, each.fallback_moves) for each in players]).T


class TableInWrappers(MatchTable):
    """Its games are played in `env`, which is reset for each."""

    def __init__(self, env: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._env, self._wrapped = env, WrappedTable(env)

    @staticmethod
    def deal_from(start: int) -> int:
        return int(stream_seeds(start % SEEDS, 1)[0])

    def _play_out(self, start: int) -> None:
        env = self._env
        with hosting(env.unwrapped, self._make_move) as engine:
            self._table = Table(engine, self._seating, self._wrapped.view)
            env.reset(seed=start % SEEDS)
            while env.agents and not self._table.is_over:
                if any(env.last(observe=False)[2:4]):
                    env.step(None)
                else:
                    self._take_turn()

    def _take_turn(self) -> None:
        observation, mask = self._wrapped.observe()
        if not mask.any():
            position = self._table.engine.describe(0)
            raise ValueError(f"the wrappers leave no legal move in this position:\n{position}")
        if (action := self._ask((observation, mask))) == FORFEIT:
            self._make_move(np.array([action]))
        else:
            self._env.step(action)

    def _replay(self, deal: int) -> Replay:
        replay = super()._replay(deal)
        if not _ends_as(replay, self._table.engine):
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
