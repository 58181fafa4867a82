"""A match among agents, which move in thousands of games at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from dice_envs.agents import Agent, choose, first_places
from dice_envs.game import Game
from dice_envs.population import MemberAgent, Population
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.loops import FORFEIT
from dice_training.evaluation.deals import Deals, MoveDraws
from dice_training.evaluation.scoresheet import Played, Scoresheet, new_counts, outcome, replay_of
from dice_training.storage.match_file import SavedGame


def play_batched(
    game: Game,
    agents: Sequence[Agent | Population],
    deals: Iterable[Deals],
    seed: int,
    sheet: Scoresheet,
) -> None:
    """`agents` go by place."""
    for dealt in deals:
        sheet.add(int(dealt.numbers[0]), _Tables(game, agents, dealt, seed, sheet).play())


class _Tables:
    """A batch of games. A game that is saved already makes its saved moves."""

    def __init__(
        self,
        game: Game,
        agents: Sequence[Agent | Population],
        deals: Deals,
        seed: int,
        sheet: Scoresheet,
    ) -> None:
        self._game, self._agents, self._deals = game, agents, deals
        self._draws = MoveDraws(seed, deals.numbers)
        self._sheet, self._engine = sheet, Engine(game, len(deals.starts))
        self._engine.states["rng"] = deals.starts
        self._counts, self._tallies = new_counts(game), np.zeros((3, game.num_players), np.int64)
        self._moves: list[list[int]] = [[] for _ in deals.starts] if sheet.wants_replays else []
        # The saved games' moves, one game after another, and where each has its next, or -1.
        saved_moves: list[int] = []
        self._next_saved = np.full(len(deals.starts), -1)
        columns = (column.tolist() for column in (deals.numbers, deals.starts, deals.seats))
        for row, dealt in enumerate(zip(*columns, strict=True) if sheet.is_saved else ()):
            if saved := sheet.recall(*dealt):
                self._next_saved[row] = len(saved_moves)
                saved_moves += saved.replay.actions
        self._saved_moves = np.array(saved_moves, np.int64)

    def play(self) -> Played:
        engine, seats, players = self._engine, self._deals.seats, self._game.num_players
        asked_as = np.append(0, 1 + first_places(self._agents[1:]))
        live, places = engine.all_rows, np.unique(asked_as).tolist()
        engine.start(live)
        openers = engine.movers(live)
        while len(live):
            for place in places:
                movers = engine.movers(live) - seats[live]
                is_asked = asked_as[movers] == place
                if len(rows := live[is_asked]):
                    self._tallies[0] += np.bincount(movers[is_asked] % players, minlength=players)
                    self._move(place, rows)
                    live = live[engine.states["status"][live] == PLAYING]
        results = outcome(self._game, engine.states, seats, openers)
        return Played(*results, self._counts, self._tallies)

    def _move(self, place: int, rows: Ints) -> None:
        engine, actions = self._engine, self._choose(self._agents[place], rows)
        if place == 0:
            made = actions != FORFEIT  # Only a saved game can hold a forfeit.
            tally = self._game.kernels.tally
            tally(engine.states, self._game.rules, rows[made], actions[made], self._counts)
        engine.step(rows, actions)
        if self._moves:
            is_new = self._next_saved[rows] < 0
            rows, actions = rows[is_new], actions[is_new]
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                self._moves[row].append(action)
            ended = rows[engine.states["status"][rows] != PLAYING].tolist()
            self._sheet.keep([self._to_save(row) for row in ended])

    def _choose(self, agent: Agent | Population, rows: Ints) -> Ints:
        draws = self._draws.next(rows)
        if not len(self._saved_moves):
            return self._ask(agent, rows, draws)
        actions, is_saved = np.empty_like(rows), self._next_saved[rows] >= 0
        actions[is_saved] = self._saved_moves[self._next_saved[rows[is_saved]]]
        self._next_saved[rows[is_saved]] += 1
        if not is_saved.all():
            actions[~is_saved] = self._ask(agent, rows[~is_saved], draws[~is_saved])
        return actions

    def _ask(self, agent: Agent | Population, rows: Ints, draws: Floats) -> Ints:
        if isinstance(agent, Population):
            places = self._engine.movers(rows) - self._deals.seats[rows]  # negative ones wrap round
            agent = MemberAgent(agent, self._deals.members[rows, places])
        return choose(agent, self._engine, rows, draws)

    def _to_save(self, row: int) -> SavedGame:
        number, start, seat, _ = (column[row].tolist() for column in self._deals)
        moves, state = self._moves[row], self._engine.states[row]
        replay = replay_of(self._game, self._sheet.names, seat, start, moves, state)
        zeros = [0] * self._game.num_players
        return SavedGame(number, replay, zeros, zeros)
