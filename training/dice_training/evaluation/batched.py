"""A match among agents, which move in thousands of games at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from dice_envs.agents import Agent, choose, first_places, name_of
from dice_envs.game import Game
from dice_envs.runtime.arrays import Ints
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_training.evaluation.deals import Deals
from dice_training.evaluation.scoresheet import Played, Scoresheet, new_counts, outcome, replay_of
from dice_training.storage.replays import Replay


def play_batched(
    game: Game, agents: Sequence[Agent], deals: Iterable[Deals], seed: int, sheet: Scoresheet
) -> None:
    """`agents` go by place."""
    random = np.random.default_rng(seed).spawn(1)[0]
    for dealt in deals:
        tables = _Tables(game, agents, dealt, random, sheet.wants_replays)
        try:
            played = tables.play()
        except BaseException:
            sheet.keep(tables.replays())
            raise
        sheet.add(played)


class _Tables:
    def __init__(
        self,
        game: Game,
        agents: Sequence[Agent],
        deals: Deals,
        random: np.random.Generator,
        record: bool,
    ) -> None:
        self._game, self._agents, self._deals, self._random = game, agents, deals, random
        self._engine = Engine(game, len(deals.starts))
        self._engine.states["rng"] = deals.starts
        self._counts = new_counts(game)
        self._moves: list[list[int]] = [[] for _ in deals.starts] if record else []

    def play(self) -> Played:
        engine, seats = self._engine, self._deals.seats
        asked_as = np.append(0, 1 + first_places(self._agents[1:]))
        live, places = engine.all_rows, np.unique(asked_as).tolist()
        engine.start(live)
        openers = engine.movers(live)
        while len(live):
            for place in places:
                rows = live[asked_as[engine.movers(live) - seats[live]] == place]
                if len(rows):
                    self._move(place, rows)
                    live = live[engine.states["status"][live] == PLAYING]
        results = outcome(self._game, engine.states, seats, openers)
        return Played(*results, self._counts, np.zeros_like(asked_as), self.replays())

    def replays(self) -> list[Replay]:
        """Of the games that are over."""
        names = [name_of(agent) for agent in self._agents]
        games = zip(
            self._deals.seats.tolist(),
            self._deals.starts,
            self._moves,
            self._engine.states,
            strict=False,
        )
        return [
            replay_of(self._game, names, seat, start, moves, state)
            for seat, start, moves, state in games
            if state["status"] != PLAYING
        ]

    def _move(self, place: int, rows: Ints) -> None:
        engine = self._engine
        actions = choose(self._agents[place], engine, rows, self._random.random(len(rows)))
        if place == 0:
            self._game.kernels.tally(engine.states, self._game.rules, rows, actions, self._counts)
        if self._moves:
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                self._moves[row].append(action)
        engine.step(rows, actions)
