"""One game at one table, move by move: what the terminal and the browser both show."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

from dice_envs.agents import Agent, ask, choose, name_of
from dice_envs.drawn_players import narrowed
from dice_envs.game import Game
from dice_envs.players import Player
from dice_envs.runtime.arrays import Bools, Floats, Records
from dice_envs.runtime.loops import FORFEIT
from dice_envs.seating import Seating, Table, spawned
from dice_envs.text.wording import seat_name, status_line
from dice_training.agents.loading import built_in, stored_game
from dice_training.games.registry import record_of
from dice_training.storage.replays import Replay, deal_game

HUMAN = "human"


def game_at_table(game: Game, given: Collection[str] = ()) -> Game:
    """The game with the options that its table adds, apart from those that the user has `given`."""
    usual = record_of(game).table.options
    return game.with_options(**{key: value for key, value in usual.items() if key not in given})


def game_as_asked(game: Game, asked_for: Game) -> Game:
    """The table's game, without the sections of the observation that only the table added."""
    asked = asked_for.option_values()
    return game.with_options(**{key: asked[key] for key in game.observation_options})


def load_at_table(spec: str, game: Game, asked_for: Game, load: Callable[[Game], Any]) -> Any:
    """An agent that does not say which observation it reads gets the one that was asked for."""
    own = game_as_asked(game, asked_for)
    if own.differences(game) and not (spec in built_in() or stored_game(spec)):
        with suppress(ValueError):  # as from a factory whose network needs the table's sections
            return narrowed(load(own), own, game)
    return load(game)


def seated_coach_error(name: str) -> ValueError:
    return ValueError(f"{name} knows what its own seat at this table sees; ask another coach")


class Session:
    """`agents` has one entry for each seat: None where a person sits.

    `asked_for` is the game as the user chose it, before `game_at_table` added to it.
    """

    def __init__(
        self,
        game: Game,
        players: Sequence[str],
        agents: Sequence[Agent | Player | None],
        seed: Any = None,
        asked_for: Game | None = None,
    ) -> None:
        self.game, self.players, self.agents = game, list(players), list(agents)
        self._record, self.asked_for = record_of(game), game_as_asked(game, asked_for or game)
        self._random = np.random.default_rng(seed)
        self._seating, self._is_replay = Seating(game, agents), False
        self._deal(int(self._random.integers(2**64, dtype=np.uint64)))
        self._seating.begin(self._random)

    @classmethod
    def at_start_of(cls, replay: Replay) -> Self:
        session = cls(replay.game, replay.players, [None] * len(replay.players))
        session._deal(replay.deal)
        session._is_replay = True
        return session

    @property
    def to_move(self) -> int | None:
        """None once the game is over."""
        mover: int | None = self.view(0).to_move
        return mover

    @property
    def states(self) -> Records:
        """The whole position, with the parts that are hidden from the seats."""
        return self._engine.states

    @property
    def seated_players(self) -> dict[int, Player]:
        """By seat. A player that was busy at another table is here as a copy."""
        return self._seating.by_seat

    def view(self, seat: int) -> Any:
        return self._table.view(seat)

    def views(self, seat: int | None) -> list[Any]:
        """One seat's view, or with None everyone's."""
        return [self.view(each) for each in (range(len(self.players)) if seat is None else [seat])]

    def mask(self) -> Bools:
        return self._table.observe()[1]

    def play(self, action: Any) -> list[str]:
        """Make a move for the seat whose turn it is. Returns what the table saw happen."""
        if self._is_replay and action == FORFEIT:
            return self._make_move(FORFEIT)
        return self._make_move(self._engine.check_one(action, forfeit=False).item())

    def let_agent_move(self) -> list[str]:
        agent, engine = self.agents[self.to_move or 0], self._engine
        assert agent is not None
        if isinstance(agent, Player):
            return self._make_move(self._table.ask())
        return self.play(choose(agent, engine, engine.all_rows, self._random.random(1))[0])

    def policy(self, coach: Agent | Player) -> Floats:
        """The coach's probabilities for the seat to move, by action id."""
        if isinstance(coach, Player):
            return self._consult(coach)
        engine = self._engine
        probabilities: Floats = ask(coach, *engine.observe(engine.all_rows), engine.describe)[0]
        return probabilities

    def replay(self) -> Replay:
        winners = list(self.view(0).winners)
        actions, transcripts = list(self.actions), self._seating.transcripts()
        # Sections that only the table added change no roll, and must not reach exported arrays.
        return Replay(self.asked_for, self._dealt, self.players, actions, winners, transcripts)

    def _make_move(self, action: int) -> list[str]:
        before = self.view(0)
        self._table.move(action)
        after = self.view(0)
        if action == FORFEIT:
            lines, self.revealed = [f"{seat_name(before.to_move)} forfeits."], False
        else:
            lines = self.game.narrate(before, action, after)
            self.revealed = self._record.reveals(before, self.game.action_names[action], after)
        lines += [status_line(after)] * (after.to_move is None)
        self.log += lines
        if after.to_move is None:
            self._seating.close()
        return lines

    def _consult(self, coach: Player) -> Floats:
        """A copy of the coach follows the game so far from the mover's seat, and then moves."""
        if self._seating.has(coach):
            raise seated_coach_error(name_of(coach))
        table = Table(deal_game(self.game, self._dealt), Seating(self.game, [spawned(coach)]))
        table.seating.begin(np.random.default_rng(len(self.actions)), self.to_move or 0)
        for action in self.actions:
            table.move(action)
        return (np.arange(self.game.num_actions) == table.ask()).astype(np.float32)

    def _deal(self, deal: int) -> None:
        self._dealt, self._engine = deal, deal_game(self.game, deal)
        self._table = Table(self._engine, self._seating)
        self.actions, self.movers = self._table.actions, self._table.movers
        self.log: list[str] = []
        self.revealed = False  # whether the latest move ended in an event, such as a showdown
