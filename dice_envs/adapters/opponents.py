"""Games with one learner each, whose opponents move inside the step."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from dice_envs import migrations
from dice_envs.agents import Agent, choose
from dice_envs.jit import kernel
from dice_envs.players import Player, as_entrant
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

    __setstate__ = migrations.load_opposed_games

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
        self._opponents, self._opponent_at = _line_up(opponents, game)
        self._seatings: list[Seating] = []  # one for each game, if any opponent is a Player
        if any(isinstance(opponent, Player) for opponent in self._opponents):
            first = Seating(game, [None, *(self._opponents[at] for at in self._opponent_at[1:])])
            self._seatings = [first, *(first.for_another_table() for _ in range(1, num_games))]
        self._fixed_seat = _checked_seat(seat, game)
        self._forfeit = forfeits(illegal_action)
        self._random = np.random.default_rng()
        # Games that were seeded one by one draw their seats and opponents' moves as lone games do.
        self._own_streams: dict[int, np.random.Generator] = {}
        self._unpaid = np.zeros(num_games, np.float32)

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
            self._unpaid[rows] = 0
            self.seats[rows] = (
                self._draw(rows, lambda random, n: random.integers(self.game.num_players, size=n))
                if self._fixed_seat is None
                else self._fixed_seat
            )
            for row in rows.tolist() if self._seatings else ():
                self._seatings[row].begin(
                    self._own_streams.get(row, self._random), self.seats.item(row)
                )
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

    def _snapshot(self) -> tuple[Any, ...]:
        arrays = (self.engine.states, self.seats, self._unpaid)
        streams = {row: stream.bit_generator.state for row, stream in self._own_streams.items()}
        return (
            *(array.copy() for array in arrays),
            self._random.bit_generator.state,
            self._own_streams,
            streams,
        )

    def _restore(self, snapshot: tuple[Any, ...]) -> None:
        self.engine.states[:], self.seats[:], self._unpaid[:], shared, self._own_streams, own = (
            snapshot
        )
        self._random.bit_generator.state = shared
        for row, state in own.items():
            self._own_streams[row].bit_generator.state = state

    def _play(self, rows: Ints, actions: Ints) -> tuple[Floats, Bools, Bools]:
        self.forfeited = np.zeros(len(self.seats), np.bool_)
        self.forfeited[rows] = actions == FORFEIT
        self._apply(rows, actions)
        self._let_opponents_move(rows)
        rewards, self._unpaid = self._unpaid, np.zeros_like(self._unpaid)
        truncated = self.engine.states["status"] == TRUNCATED
        return rewards, (self._turns(self.engine.all_rows) == OVER) & ~truncated, truncated

    def _apply(self, rows: Ints, actions: Ints) -> None:
        movers = self.engine.movers(rows) if self._seatings else None
        _collect(self.engine.step(rows, actions), rows, self.seats, self._unpaid)
        if movers is not None:
            self._tell_players(rows, movers, actions)

    def _tell_players(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        moves = np.column_stack([rows, movers, actions, self._turns(rows)])
        for row, mover, action, turn in moves.tolist():
            self._seatings[row].tell(mover, action, partial(self.engine.view, row))
            if turn == OVER:
                self._seatings[row].close()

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

    def _moves_of(self, opponent: Agent | Player, rows: Ints) -> Ints:
        engine = self.engine
        if not isinstance(opponent, Player):
            return choose(opponent, engine, rows, self._draw(rows, np.random.Generator.random))
        turns = zip(rows.tolist(), engine.movers(rows).tolist(), *engine.observe(rows), strict=True)
        return np.array(
            [
                self._seatings[row].ask(seat, engine.view(row, seat), observation, mask)
                for row, seat, observation, mask in turns
            ]
        )

    def _turns(self, rows: Ints) -> Ints:
        """For each game: the index of the opponent to move, LEARNER, or OVER."""
        turns = np.empty(len(rows), np.int64)
        _find_turns(self.engine.states, rows, self.seats, self._opponent_at, turns)
        return turns


@kernel
def _find_turns(games: Any, rows: Ints, seats: Ints, opponent_at: Ints, turns: Ints) -> None:
    for i in range(len(rows)):
        game, seat = games[rows[i]], seats[rows[i]]
        if game.status != PLAYING or game.out[seat]:
            turns[i] = OVER
        else:
            turns[i] = opponent_at[game.to_move - seat]  # a negative index wraps round the table


@kernel
def _collect(rewards: Floats, rows: Ints, seats: Ints, unpaid: Floats) -> None:
    for i in range(len(rows)):
        unpaid[rows[i]] += rewards[i, seats[rows[i]]]


def _stream(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed).spawn(1)[0]


def _checked_seat(seat: Any, game: BaseGame) -> int | None:
    if seat is None or (isinstance(seat, str) and seat == "random"):
        return None
    return check_integer("seat, unless 'random',", seat, 0, game.num_players - 1)


def _line_up(opponents: Any, game: BaseGame) -> tuple[list[Agent | Player], Ints]:
    """The distinct opponents, and which of them sits at each place after the learner."""
    others = game.num_players - 1
    if not is_list(opponents):
        opponents = [game.default_bot if opponents is None else opponents] * others
    if len(opponents) != others:
        raise ValueError(
            f"opponents must be one agent, or one for each of the {others} other seats, "
            f"not {len(opponents)}"
        )
    keys = [spec if isinstance(spec, str) else id(spec) for spec in opponents]
    distinct = dict(zip(keys, opponents, strict=True))
    places = [LEARNER, *(list(distinct).index(key) for key in keys)]
    return [as_entrant(spec, game) for spec in distinct.values()], np.array(places, np.int64)
