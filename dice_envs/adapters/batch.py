"""Many games at once, with every seat played by the caller."""

from functools import cached_property
from typing import Any

import numpy as np

from dice_envs import migrations
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import check_integer, check_seed
from dice_envs.runtime.core import TERMINATED, TRUNCATED
from dice_envs.runtime.engine import Engine, forfeits
from dice_envs.runtime.sampling import sample
from dice_envs.runtime.threads import Workers


class Batch:
    """Games in step with each other. `Game.batch` makes one.

    A finished game restarts within the same step. A step makes new arrays unless it is told to
    `reuse` them, so the caller may keep the old ones. A batch without a seed deals its games on
    first use, so copies that are made before then play different games.

    Args:
        game: The game.
        num_games: How many.
        seed: Fixes every roll.
        illegal_action: "raise", or "forfeit" to end that game with the mover's loss.
        num_threads: How many share the games. Results do not depend on it.

    Raises:
        IllegalActionError: From `step`, which then changes no game.
    """

    __setstate__ = migrations.load_batch

    def __init__(
        self,
        game: BaseGame,
        num_games: int,
        seed: int | None = None,
        *,
        illegal_action: str = "raise",
        num_threads: int = 1,
    ) -> None:
        self.game = game
        self.num_games = check_integer("num_games", num_games, 1)
        self._forfeit = forfeits(illegal_action)
        self._workers = Workers(check_integer("num_threads", num_threads, 1, 256), self.num_games)
        self._ended: Any = ()  # for each game, its status after the latest step
        self._final: Floats | None = None
        if seed is not None:
            self.engine = Engine(game, self.num_games, check_seed(seed))
            self.reset()

    @cached_property
    def engine(self) -> Engine:
        engine = Engine(self.game, self.num_games)
        engine.start(engine.all_rows)
        return engine

    @cached_property
    def seats(self) -> Ints:
        """`[games]`, the seat to move."""
        return self._outputs[0]

    @cached_property
    def observations(self) -> Floats:
        """`[games, size]`, for the seat to move."""
        return self._outputs[1]

    @cached_property
    def action_masks(self) -> Bools:
        """`[games, actions]`, for the seat to move."""
        return self._outputs[2]

    def __len__(self) -> int:
        return self.num_games

    def reset(self, seed: int | None = None) -> None:
        """Start all games anew. Without a seed, the random streams go on."""
        self.engine.start(self.engine.all_rows, seed=check_seed(seed))
        self.seats, self.observations, self.action_masks = self._outputs = self._observe()
        self._ended, self._final = (), None

    def step(self, actions: Any, *, reuse: bool = False) -> tuple[Floats, Bools, Bools]:
        """Returns rewards [games, players], terminated [games] and truncated [games].

        With `reuse`, it writes over `observations`, `action_masks` and `seats`.
        """
        game, states, count = self.game, self.engine.states, self.num_games
        checked = self._check(actions)
        results: tuple[Any, ...] = (
            np.empty((count, game.num_players), np.float32),
            np.empty(count, np.int8),
            *(self._outputs if reuse else map(np.empty_like, self._outputs)),
            self._endings.states,
        )
        self._workers.map(
            lambda part: game.kernels.advance(
                states[part], game.rules, checked[part], tuple(array[part] for array in results)
            )
        )
        rewards, statuses, self.seats, self.observations, self.action_masks, _ = results
        self._ended, self._final, self._outputs = statuses, None, results[2:5]
        return rewards, statuses == TERMINATED, statuses == TRUNCATED

    def random_actions(self, generator: np.random.Generator) -> Ints:
        """A uniformly random legal action for each game."""
        masks, draws = self.action_masks, generator.random(self.num_games)
        return np.concatenate(self._workers.map(lambda part: sample(masks[part], draws[part])))

    def state(self) -> Floats:
        """`[games, players * size]`: every seat's observation in turn, for a central critic."""
        return self.engine.observe_all(self.engine.all_rows).reshape(self.num_games, -1)

    @property
    def final_observations(self) -> Floats:
        """`[games, players, size]`: each seat's last observation in the games that the latest step
        ended, and zeros in the others."""
        if self._final is None:
            rows, game = np.flatnonzero(self._ended), self.game
            self._final = np.zeros((len(self), game.num_players, game.observation_size), np.float32)
            self._final[rows] = self._endings.observe_all(self._ending_rows())
        return self._final

    def view(self, index: int, seat: int | None = None) -> Any:
        """What a seat may know of one game, as a frozen dataclass. By default, the seat to move."""
        row = check_integer("index", index, 0, self.num_games - 1)
        seat = int(self.seats[row]) if seat is None else seat
        return self.engine.view(row, check_integer("seat", seat, 0, self.game.num_players - 1))

    def _observe(self) -> tuple[Ints, Floats, Bools]:
        rows = self.engine.all_rows
        return self.engine.movers(rows), *self.engine.observe(rows)

    @cached_property
    def _outputs(self) -> tuple[Ints, Floats, Bools]:
        """The arrays that `reuse` writes over. The caller may have replaced the public ones."""
        return self._observe()

    def _ending_rows(self) -> Ints:
        """Each thread packs its games' endings at the front of its own part."""
        return np.concatenate(
            self._workers.map(lambda p: p.start + np.arange(np.count_nonzero(self._ended[p])))
        )

    @cached_property
    def _endings(self) -> Engine:
        """The games that the latest step ended. They are observed only if someone asks."""
        return Engine(self.game, self.num_games, seed=0)

    def _check(self, actions: Any) -> Ints:
        engine = self.engine
        checked = engine.as_action_ids(actions)
        if any(self._workers.map(lambda p: engine.mark_illegal(engine.all_rows[p], checked[p]))):
            engine.refuse_unless_forfeit(actions, checked, self._forfeit)
        return checked
