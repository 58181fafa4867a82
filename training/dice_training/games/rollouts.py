"""Trying each move in many samples of what the mover cannot know, for `action_values`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dice_envs.agents import Agent, choose, first_places
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine

FLOATS_AT_ONCE = 2**22

# Takes an engine and some of its rows. Gives each row's value, or NaN where play is to go on.
Horizon = Callable[[Engine, Ints], Floats]


class Rollouts(NamedTuple):
    """A position, and how its moves are to be tried."""

    root: Engine  # of one game. Its random state is already replaced, but not its hidden parts
    seat: int  # to move
    actions: Ints  # the legal ones that are to be tried
    policies: Sequence[Agent]  # by seat
    samples: int
    whole_games: bool  # whether to do without a game's own estimate of an unfinished position
    random: np.random.Generator
    tremble: float = 0.0  # the share of the rivals' earlier moves that inference takes as random

    def redrawn_worlds(self) -> Records:
        """Copies of the position, in which the game has drawn anew all that the seat cannot see."""
        worlds = self.with_new_rolls(self.root.states.repeat(self.samples))
        for index in range(len(worlds)):
            self.root.game.redraw_hidden(worlds[index : index + 1], self.seat)
        return worlds

    def with_new_rolls(self, worlds: Records) -> Records:
        worlds["rng"] = self.random.integers(2**64, size=len(worlds), dtype=np.uint64)
        return worlds

    def play_out(self, worlds: Records, horizon: Horizon | None = None) -> Floats:
        """`[action, world]`: the seat's share of the win, or its value at the horizon."""
        step = FLOATS_AT_ONCE // (len(self.actions) * self.root.game.observation_size) + 1
        parts = (worlds[start : start + step] for start in range(0, len(worlds), step))
        return np.hstack([self._play_part(part, horizon) for part in parts])

    def _play_part(self, worlds: Records, horizon: Horizon | None) -> Floats:
        world_of = np.tile(np.arange(len(worlds)), len(self.actions))
        table, asked_as = Engine.of(self.root.game, worlds[world_of]), first_places(self.policies)
        live, values = table.all_rows, np.full(len(world_of), np.nan)
        table.step(live, self.actions.repeat(len(worlds)))
        while True:
            is_over = table.states["status"][live] != PLAYING
            is_over |= table.states["out"][live, self.seat] != 0
            values[live[is_over]] = table.shares(live[is_over])[:, self.seat]
            live = live[~is_over]
            if horizon and len(live):
                values[live] = horizon(table, live)
                live = live[np.isnan(values[live])]
            if not len(live):
                return values.reshape(len(self.actions), -1)
            # All the moves that are tried in one world meet the same luck.
            draws, asked = self.random.random(len(worlds)), asked_as[table.movers(live)]
            for seat in np.unique(asked):
                rows = live[asked == seat]
                table.step(rows, choose(self.policies[seat], table, rows, draws[world_of[rows]]))


def play_whole_games(rollouts: Rollouts) -> Floats:
    """For a game that has no better way."""
    return rollouts.play_out(rollouts.redrawn_worlds())
