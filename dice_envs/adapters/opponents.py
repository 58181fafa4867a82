"""Games with one learner each, whose opponents move inside the step."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from dice_envs import migrations
from dice_envs.adapters import waves
from dice_envs.adapters.lineups import Lineup, identity
from dice_envs.adapters.waves import DEAL, DEALT, DUE, MOVED, MOVING, PLAYED, REFUSED, STEP
from dice_envs.agents import choose
from dice_envs.mixture import Opponent
from dice_envs.players import Player
from dice_envs.population import MemberAgent, Population
from dice_envs.runtime.arrays import Ints
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import check_integer, check_seed, is_list
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine, forfeits
from dice_envs.runtime.loops import FORFEIT
from dice_envs.runtime.rng import stream_seeds
from dice_envs.seating import Seating

MOST_DEALS = 1000


class OpposedGames:
    """The core of the Gymnasium and Stable-Baselines3 environments.

    Each step and deal writes over the arrays in `episodes`, so an environment returns copies.
    """

    most_steps: int | None = None  # of an episode; see `limit_steps`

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
        self.episodes = waves.Episodes.empty(self.engine)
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

    def __getstate__(self) -> dict[str, Any]:
        """Without the kernels and their arrays, which hold addresses."""
        kept = {key: value for key, value in vars(self).items() if key not in ("_work", "_waves")}
        return kept | {"episodes": self.episodes._asdict()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        migrations.load_opposed_games(self, stored, Lineup, waves.Episodes)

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

    def limit_steps(self, most_steps: int | None) -> None:
        self.most_steps = most_steps
        vars(self).pop("_waves", None)

    def reset(self, seed: Any = None, options: Any = None, rows: Ints | None = None) -> None:
        """Start all games, or those in `rows`. `seed` is one for all, or a list of one for each."""
        position = self.game.check_position(options)
        if rows is None:
            rows = self.engine.all_rows
        elif len(rows) < len(self.seats):
            self.require_reset("a partial reset")
        if not self._started:  # seeded only now, so that copies of a new environment differ
            self.engine.seed(None)
            self._use_streams(np.random.default_rng(), self._own_streams)
        elif seed is None and not position:
            self.restart(rows)  # no argument can be at fault, so there is nothing to undo
            return
        undo = self._snapshot()
        try:
            self._seed(seed, rows)
            self.restart(rows, position)
        except ValueError:
            undo()
            raise
        self._started = True

    def restart(self, rows: Ints, position: Mapping[str, Any] | None = None) -> None:
        """Deal until the learner has a move: a game can end before its seat's first turn."""
        work = self._work
        for _ in range(MOST_DEALS):
            if position:
                self.engine.start(rows, position)
            work.played[: len(rows)], work.counts[PLAYED] = rows, len(rows)
            for _, seating in self._seatings(rows):
                seating.close()
            due = self._waves[0](DEALT if position else DEAL)
            for row, seating in self._seatings(rows):
                random = self._own_streams.get(row, self._random)
                seating.begin(random, self.seats.item(row), self._members[row].tolist())
            if not self._play_on(due):
                return
            rows = self.ended()
        raise ValueError(
            f"the learner had no move in {MOST_DEALS} games; choose another seat or position"
        )

    def step(self, actions: Any) -> int:
        """Play on to each learner's next move, in all games that are not over.

        Returns how many episodes have ended.
        """
        self.require_reset("step")
        self._work.actions[:] = self.engine.as_action_ids(actions)
        return self._step(actions)

    def step_one(self, action: Any) -> None:
        self.require_reset("step")
        if self.episodes.over[0]:
            raise RuntimeError("the episode is over; call reset() before step()")
        self._work.actions[0] = self.engine.as_action_id(action)
        self._step((action,))

    def ended(self) -> Ints:
        """The games whose episodes the latest step ended."""
        return self._work.played[: self._work.counts.item(PLAYED)].copy()

    def require_reset(self, method: str) -> None:
        if not self._started:
            raise RuntimeError(f"call reset() before {method}()")

    def _step(self, given: Any) -> int:
        if self._is_changing and np.array_equal(self._lineup_of, self._next_lineup_of):
            self._index_lineups()
        if self._has_players:
            rows, actions = np.flatnonzero(~self.episodes.over), self._work.actions.copy()
        if (due := self._waves[0](STEP)) == REFUSED:
            row = self._work.moving.item(0)
            raise self.engine.illegal_action(row, int(np.asarray(given)[row]))
        if self._has_players:
            actions[self.episodes.forfeited] = FORFEIT
            self._tell_players(rows, self.seats[rows], actions[rows])
        return self._play_on(due)

    def _play_on(self, due: int) -> int:
        """From the opponent who is due. Returns how many of the games are then over."""
        work = self._work
        while due >= 0:
            index, play = due, self._waves[due]
            if (due := play(DUE)) == index:
                rows = work.moving[: work.counts.item(MOVING)].copy()
                movers = self.engine.movers(rows)
                actions = self._moves_of(self._opponents[index], rows, movers)
                work.actions[: len(rows)] = actions
                due = play(MOVED)
                if self._has_players:
                    self._tell_players(rows, movers, actions)
        return work.counts.item(PLAYED)

    def _moves_of(self, opponent: Opponent, rows: Ints, movers: Ints) -> Ints:
        engine = self.engine
        if isinstance(opponent, Player):
            turns = zip(self._seatings(rows), movers.tolist(), *engine.observe(rows), strict=True)
            return np.array(
                [
                    seating.ask(seat, engine.view(row, seat), observation, mask)
                    for (row, seating), seat, observation, mask in turns
                ]
            )
        if isinstance(opponent, Population):
            places = movers - self.seats[rows]  # negative ones wrap round the table
            opponent = MemberAgent(opponent, self._members[rows, places])
        draws = self._random.random(len(rows))
        for index, row in enumerate(rows.tolist() if self._own_streams else ()):
            if row in self._own_streams:
                draws[index] = self._own_streams[row].random()
        return choose(opponent, engine, rows, draws)

    def _tell_players(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        for row, mover, action in zip(
            rows.tolist(), movers.tolist(), actions.tolist(), strict=True
        ):
            if seating := self._seating(row):
                seating.tell(mover, action, partial(self.engine.view, row))
                state = self.engine.states[row]
                if state["status"] != PLAYING or state["out"][self.seats[row]]:
                    seating.close()

    @cached_property
    def _work(self) -> waves.Work:
        work = waves.Work.empty(self.engine)
        _note_streams(work, self._random, self._own_streams)
        return work

    @cached_property
    def _waves(self) -> list[Callable[[int], int]]:
        """For each opponent. Players are told of every move, so then none is moved by a kernel."""
        players = self.game.num_players
        seats = waves.Seats(
            self.seats,
            self._lineup_of,
            self._next_lineup_of,
            self._opponent_at,
            np.array([e.has_draws * (1 if e.shares_draw else players) for e in self._lineups]),
            self._members,
            -1 if self._fixed_seat is None else self._fixed_seat,
            self._forfeit,
            min(self.most_steps or waves.NOBODY, waves.NOBODY),
        )
        bind = partial(waves.bind_waves, self.engine, self.episodes, seats, self._work)
        return [bind(at, None if self._has_players else e) for at, e in enumerate(self._opponents)]

    def _index_lineups(self) -> None:
        """Drop the lineups that no game needs. List the others' opponents, and where each sits."""
        in_use = np.concatenate([self._lineup_of, self._next_lineup_of])
        kept, indices = np.unique(in_use, return_inverse=True)
        self._lineups = [self._lineups[index] for index in kept]
        self._lineup_of, self._next_lineup_of = np.split(indices, 2)
        self._is_changing = not np.array_equal(self._lineup_of, self._next_lineup_of)
        self._opponents: list[Opponent] = []
        places = []
        for lineup in self._lineups:  # the first place is the learner's
            places.append([-1, *(len(self._opponents) + index for index in lineup.places)])
            self._opponents += lineup.opponents
        self._opponent_at = np.array(places, np.int64)
        self._has_players = any(lineup.seatings for lineup in self._lineups)
        vars(self).pop("_waves", None)

    def _seating(self, row: int) -> Seating | None:
        return self._lineups[self._lineup_of[row]].seatings.get(row)

    def _seatings(self, rows: Ints) -> list[tuple[int, Seating]]:
        """Those of the games that have a player among their opponents."""
        if not self._has_players:
            return []
        return [(row, seating) for row in rows.tolist() if (seating := self._seating(row))]

    def _seed(self, seed: Any, rows: Ints) -> None:
        if not is_list(seed):
            if check_seed(seed) is not None:
                self.engine.seed(seed)
                self._use_streams(_stream(seed), {})
            return
        if len(seed) != len(self.seats):
            raise ValueError(
                f"expected a seed for each of {len(self.seats)} games, not {len(seed)}"
            )
        for row in rows.tolist():
            if (own := check_seed(seed[row])) is not None:
                self.engine.states["rng"][row] = stream_seeds(own, 1)[0]
        streams = {row: _stream(seed[row]) for row in rows.tolist() if seed[row] is not None}
        self._use_streams(self._random, self._own_streams | streams)

    def _use_streams(self, shared: Any, own: dict[int, np.random.Generator]) -> None:
        self._random, self._own_streams = shared, own
        _note_streams(self._work, shared, own)

    def _snapshot(self) -> Callable[[], None]:
        """Returns a function that puts everything back as it is now."""
        arrays = self.engine.states, self.seats, self._lineup_of, self._members, *self.episodes
        copies, shared, own = [each.copy() for each in arrays], self._random, self._own_streams
        streams = [(e.bit_generator, e.bit_generator.state) for e in (shared, *own.values())]

        def undo() -> None:
            for array, earlier in zip(arrays, copies, strict=True):
                array[:] = earlier
            for stream, state in streams:
                stream.state = state
            self._use_streams(shared, own)

        return undo


def _note_streams(work: waves.Work, shared: Any, own: Mapping[int, Any]) -> None:
    work.streams[:] = 0
    for row, stream in (*own.items(), (-1, shared)):
        work.streams[row] = stream.bit_generator.ctypes.bit_generator.value


def _stream(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed).spawn(1)[0]


def _checked_seat(seat: Any, game: BaseGame) -> int | None:
    if seat is None or (isinstance(seat, str) and seat == "random"):
        return None
    return check_integer("seat, unless 'random',", seat, 0, game.num_players - 1)
