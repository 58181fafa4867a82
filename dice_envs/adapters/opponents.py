"""Games with one learner each, whose opponents move inside the step."""

from collections.abc import Callable, Mapping
from functools import partial, partialmethod
from typing import Any

import numpy as np

from dice_envs import migrations
from dice_envs.adapters.lineups import Lineup, identity
from dice_envs.agents import choose
from dice_envs.jit import kernel
from dice_envs.mixture import Opponent
from dice_envs.players import Player
from dice_envs.population import MemberAgent, Population, draw_members
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import check_integer, check_seed, is_list
from dice_envs.runtime.core import PLAYING, TRUNCATED
from dice_envs.runtime.engine import Engine, forfeits
from dice_envs.runtime.loops import FORFEIT
from dice_envs.runtime.rng import stream_seeds
from dice_envs.seating import Seating

MOST_DEALS = 1000
LEARNER, OVER = -1, -2


class OpposedGames:
    """The core of the Gymnasium and Stable-Baselines3 environments."""

    forfeited: Bools  # whether the learner's action in the latest step was illegal

    __setstate__ = partialmethod(migrations.load_opposed_games, lineup_type=Lineup)

    def __init__(
        self,
        game: BaseGame,
        num_games: int,
        opponents: Any = None,
        seat: int | str | None = None,
        illegal_action: str = "forfeit",
    ) -> None:
        self.game = game
        game = game.with_options(**game.one_learner_options)
        self.engine = Engine(game, check_integer("num_envs", num_games, 1))
        self.seats = np.zeros(num_games, np.int64)  # the learner's, in each game
        self._started = False
        self._lineups = [Lineup(opponents, game, range(num_games))]
        # For each game, an index into `_lineups`: now, and from its next deal.
        self._lineup_of, self._next_lineup_of = np.zeros((2, num_games), np.int64)
        self._members = np.zeros((num_games, game.num_players), np.uint64)  # the draws, by place
        self._index_lineups()
        self._fixed_seat = _checked_seat(seat, game)
        self._forfeit = forfeits(illegal_action)
        self._random = np.random.default_rng()
        # Games that were seeded one by one draw their seats and opponents' moves as lone games do.
        self._own_streams: dict[int, np.random.Generator] = {}
        self._unpaid = np.zeros(num_games, np.float32)

    def assign(self, opponents_by_row: Mapping[int, Any]) -> None:
        """Give games other opponents, from their next deal. If any is refused, nothing changes."""
        groups: dict[Any, list[int]] = {}
        for row, spec in opponents_by_row.items():
            groups.setdefault(identity(spec), []).append(row)
        lineups, upcoming = list(self._lineups), self._next_lineup_of.copy()
        for rows in groups.values():
            upcoming[rows] = len(lineups)
            lineups.append(Lineup(opponents_by_row[rows[0]], self.engine.game, rows))
        self._lineups, self._next_lineup_of = lineups, upcoming
        self._index_lineups()

    def opponents_of(self, row: int) -> Any:
        """Those that were last assigned to a game."""
        return self._lineups[self._next_lineup_of[row]].spec

    def reset(self, seed: Any = None, options: Any = None, rows: Ints | None = None) -> None:
        """Start all games, or those in `rows`. `seed` is one for all, or a list of one for each."""
        position = self.game.check_position(options)
        if rows is None:
            rows = self.engine.all_rows
        elif len(rows) < len(self.seats):
            self.require_reset("a partial reset")
        if not self._started:  # seeded only now, so that copies of a new environment differ
            self.engine.seed(None)
            self._random = np.random.default_rng()
        before = self._snapshot()
        try:
            self._seed(seed, rows)
            self.restart(rows, position)
        except ValueError:
            self._restore(before)
            raise
        self._started = True

    def restart(self, rows: Ints, position: Mapping[str, Any] | None = None) -> None:
        """Deal until the learner has a move: a game can end before its seat's first turn."""
        for _ in range(MOST_DEALS):
            self.engine.start(rows, position)
            for _, seating in self._seatings(rows):
                seating.close()
            self._lineup_of[rows] = self._next_lineup_of[rows]
            self._unpaid[rows] = 0
            self.seats[rows] = (
                self._draw(rows, lambda random, n: random.integers(self.game.num_players, size=n))
                if self._fixed_seat is None
                else self._fixed_seat
            )
            self._draw_members(rows)
            for row, seating in self._seatings(rows):
                random = self._own_streams.get(row, self._random)
                seating.begin(random, self.seats.item(row), self._members[row].tolist())
            self._let_opponents_move(rows)
            rows = rows[self._turns(rows) == OVER]
            if not len(rows):
                return
        raise ValueError(
            f"the learner had no move in {MOST_DEALS} games; choose another seat or position"
        )

    def step(self, actions: Any, skip: Bools | None = None) -> tuple[Floats, Bools, Bools]:
        """Play on to each learner's next move. Returns its reward, terminated and truncated.

        The games marked in `skip` are over, and their actions are ignored.
        """
        self.require_reset("step")
        rows = self.engine.all_rows
        if skip is None:
            return self._play(rows, self.engine.check(actions, self._forfeit))
        checked = self.engine.check(actions, self._forfeit, skip)
        rewards, terminated, truncated = self._play(rows[~skip], checked[~skip])
        return rewards, terminated & ~skip, truncated & ~skip

    def step_one(self, action: Any) -> tuple[Floats, Bools, Bools]:
        self.require_reset("step")
        rows = self.engine.all_rows
        if self._turns(rows)[0] == OVER:
            raise RuntimeError("the episode is over; call reset() before step()")
        return self._play(rows, self.engine.check_one(action, self._forfeit))

    def require_reset(self, method: str) -> None:
        if not self._started:
            raise RuntimeError(f"call reset() before {method}()")

    def observe(self, rows: Ints) -> tuple[Floats, Bools]:
        """What the learner sees, even if it is out."""
        return self.engine.observe_seats(rows, self.seats[rows])

    def _index_lineups(self) -> None:
        """Drop the lineups that no game needs. List the others' opponents, and where each sits."""
        in_use = np.concatenate([self._lineup_of, self._next_lineup_of])
        kept, indices = np.unique(in_use, return_inverse=True)
        self._lineups = [self._lineups[index] for index in kept]
        self._lineup_of, self._next_lineup_of = np.split(indices, 2)
        self._is_changing = not np.array_equal(self._lineup_of, self._next_lineup_of)
        self._opponents: list[Opponent] = []
        places = []
        for lineup in self._lineups:
            places.append([LEARNER, *(len(self._opponents) + index for index in lineup.places)])
            self._opponents += lineup.opponents
        self._opponent_at = np.array(places, np.int64)
        self._has_players = any(lineup.seatings for lineup in self._lineups)

    def _seating(self, row: int) -> Seating | None:
        return self._lineups[self._lineup_of[row]].seatings.get(row)

    def _seatings(self, rows: Ints) -> list[tuple[int, Seating]]:
        """Those of the games that have a player among their opponents."""
        rows_to_try = rows.tolist() if self._has_players else ()
        return [(row, seating) for row in rows_to_try if (seating := self._seating(row))]

    def _draw_members(self, rows: Ints) -> None:
        """Only a game with a mixture or a population uses up random numbers here."""
        for index, lineup in enumerate(self._lineups):
            if lineup.has_draws:
                own = rows[self._lineup_of[rows] == index]
                places = 1 if lineup.shares_draw else self.game.num_players
                self._members[own] = self._draw(own, partial(_members_by_place, places=places))

    def _seed(self, seed: Any, rows: Ints) -> None:
        if not is_list(seed):
            if check_seed(seed) is not None:
                self.engine.seed(seed)
                self._random, self._own_streams = _stream(seed), {}
            return
        if len(seed) != len(self.seats):
            raise ValueError(
                f"expected a seed for each of {len(self.seats)} games, not {len(seed)}"
            )
        for row in rows.tolist():
            if (own := check_seed(seed[row])) is not None:
                self.engine.states["rng"][row] = stream_seeds(own, 1)[0]
        streams = {row: _stream(seed[row]) for row in rows.tolist() if seed[row] is not None}
        self._own_streams = {**self._own_streams, **streams}

    def _draw(self, rows: Ints, draw: Callable[[np.random.Generator, int], Any]) -> Any:
        values = draw(self._random, len(rows))
        for index, row in enumerate(rows.tolist() if self._own_streams else ()):
            if row in self._own_streams:
                values[index] = draw(self._own_streams[row], 1)[0]
        return values

    def _arrays(self) -> tuple[Any, ...]:
        return self.engine.states, self.seats, self._unpaid, self._lineup_of, self._members

    def _snapshot(self) -> tuple[Any, ...]:
        arrays = self._arrays()
        streams = {row: stream.bit_generator.state for row, stream in self._own_streams.items()}
        return (
            [array.copy() for array in arrays],
            self._random.bit_generator.state,
            self._own_streams,
            streams,
        )

    def _restore(self, snapshot: tuple[Any, ...]) -> None:
        arrays, shared, self._own_streams, own = snapshot
        for array, earlier in zip(self._arrays(), arrays, strict=True):
            array[:] = earlier
        self._random.bit_generator.state = shared
        for row, state in own.items():
            self._own_streams[row].bit_generator.state = state

    def _play(self, rows: Ints, actions: Ints) -> tuple[Floats, Bools, Bools]:
        if self._is_changing and np.array_equal(self._lineup_of, self._next_lineup_of):
            self._index_lineups()
        self.forfeited = np.zeros(len(self.seats), np.bool_)
        self.forfeited[rows] = actions == FORFEIT
        self._apply(rows, actions)
        self._let_opponents_move(rows)
        rewards, self._unpaid = self._unpaid, np.zeros_like(self._unpaid)
        truncated = self.engine.states["status"] == TRUNCATED
        return rewards, (self._turns(self.engine.all_rows) == OVER) & ~truncated, truncated

    def _apply(self, rows: Ints, actions: Ints) -> None:
        movers = self.engine.movers(rows) if self._has_players else None
        _collect(self.engine.step(rows, actions), rows, self.seats, self._unpaid)
        if movers is not None:
            self._tell_players(rows, movers, actions)

    def _tell_players(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        moves = np.column_stack([rows, movers, actions, self._turns(rows)])
        for row, mover, action, turn in moves.tolist():
            if seating := self._seating(row):
                seating.tell(mover, action, partial(self.engine.view, row))
                if turn == OVER:
                    seating.close()

    def _let_opponents_move(self, rows: Ints) -> None:
        while True:
            turns = self._turns(rows)
            rows, turns = rows[turns >= 0], turns[turns >= 0]
            if not len(rows):
                return
            for index, opponent in enumerate(self._opponents):
                own = rows[turns == index]
                if len(own):
                    self._apply(own, self._moves_of(opponent, own))

    def _moves_of(self, opponent: Opponent, rows: Ints) -> Ints:
        engine = self.engine
        if isinstance(opponent, Population):
            places = engine.movers(rows) - self.seats[rows]  # negative ones wrap round the table
            opponent = MemberAgent(opponent, self._members[rows, places])
        if not isinstance(opponent, Player):
            return choose(opponent, engine, rows, self._draw(rows, np.random.Generator.random))
        turns = zip(
            self._seatings(rows), engine.movers(rows).tolist(), *engine.observe(rows), strict=True
        )
        return np.array(
            [
                seating.ask(seat, engine.view(row, seat), observation, mask)
                for (row, seating), seat, observation, mask in turns
            ]
        )

    def _turns(self, rows: Ints) -> Ints:
        """For each game: the index of the opponent to move, LEARNER, or OVER."""
        turns = np.empty(len(rows), np.int64)
        _find_turns(self.engine.states, rows, self.seats, self._lineup_of, self._opponent_at, turns)
        return turns


@kernel
def _find_turns(
    games: Any, rows: Ints, seats: Ints, lineup_of: Ints, opponent_at: Ints, turns: Ints
) -> None:
    for i in range(len(rows)):
        game, seat = games[rows[i]], seats[rows[i]]
        if game.status != PLAYING or game.out[seat]:
            turns[i] = OVER
        else:
            place = game.to_move - seat  # a negative index wraps round the table
            turns[i] = opponent_at[lineup_of[rows[i]], place]


@kernel
def _collect(rewards: Floats, rows: Ints, seats: Ints, unpaid: Floats) -> None:
    for i in range(len(rows)):
        unpaid[rows[i]] += rewards[i, seats[rows[i]]]


def _members_by_place(random: np.random.Generator, games: int, places: int) -> Any:
    return draw_members(random, (games, places))


def _stream(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed).spawn(1)[0]


def _checked_seat(seat: Any, game: BaseGame) -> int | None:
    if seat is None or (isinstance(seat, str) and seat == "random"):
        return None
    return check_integer("seat, unless 'random',", seat, 0, game.num_players - 1)
