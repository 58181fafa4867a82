"""Playing the training games, and writing down what the learner's seats saw and did."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dice_envs.agents import Agent, choose
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.core import PLAYING, TERMINATED, TRUNCATED
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.config.schema import Config
from dice_training.games.registry import record_of
from dice_training.networks.registry import kind_of
from dice_training.selfplay.buffer import NO_ACTION, RolloutBuffer
from dice_training.selfplay.off_path import load_off_path_teacher
from dice_training.selfplay.opponents import Opponents
from dice_training.selfplay.teacher import Teacher, load_teacher

Policy = Callable[[Floats, Bools], Floats]
# From inputs, masks and a uniform draw for each row, to moves and their log-probabilities.
Sampler = Callable[[Floats, Bools, Floats], tuple[Ints, Floats]]
Shaper = Callable[[Floats, "Step"], Floats]
ROW_STEP = 64
_STORED_AS = {"privileged": "secrets"}  # a column's key in checkpoints


def training_game(config: Config) -> Game:
    """The game as it is practised. An agent is always saved and judged under `config.env`."""
    changes: dict[str, Any] = {}
    if config.selfplay.by_round or config.selfplay.shaping:
        changes["reward"] = "dense"
    if config.selfplay.uneven_starts:
        changes["uneven_starts"] = config.selfplay.uneven_starts
    return config.make_game().with_options(**changes)


def sample_from(policy: Policy, inputs: Floats, masks: Bools, draws: Floats) -> tuple[Ints, Floats]:
    probabilities = policy(inputs, masks)
    moves = sample(probabilities, draws)
    return moves, np.log(probabilities[np.arange(len(moves)), moves])


@dataclass(frozen=True)
class Step:
    """One decision in every training game, as `shape_rewards` and callbacks are told of it.

    Attributes:
        observations: `[games, size]`, as the movers saw them.
        action_masks: `[games, actions]`.
        seats: `[games]`, who moved.
        actions: `[games]`, their moves.
        learners: `[games, players]`: the seats that the policy plays.
        terminated: `[games]`: whether the move finished the game.
        truncated: `[games]`: whether the game ran out of turns.
        progress: The part of the training that is done, from 0 to 1.
    """

    observations: Floats
    action_masks: Bools
    seats: Ints
    actions: Ints
    learners: Bools
    terminated: Bools
    truncated: Bools
    progress: float


class Collector:
    def __init__(
        self,
        config: Config,
        num_games: int,
        fixed_opponents: Sequence[tuple[Agent, float]],
        random: np.random.Generator,
        keep_originals: bool = False,
    ) -> None:
        """`keep_originals` stores the game's own observations and masks beside the encoder's."""
        game, settings, ppo = training_game(config), config.selfplay, config.ppo
        self._settings, self._random = settings, random
        self.encoder = kind_of(ppo.network).encoder(game)
        self.privileged_size = self.encoder.privileged_size * settings.central_critic
        self._keeps_originals = keep_originals and not self.encoder.is_plain
        self.engine = Engine(game, num_games, int(random.integers(2**63)))
        self.opponents = Opponents(game, num_games, settings, fixed_opponents, ppo)
        new_rows = num_games * ppo.n_steps * (1 + settings.waiting_values)
        self.buffer = RolloutBuffer(
            num_games, game.num_players, new_rows + num_games * game.num_players
        )
        taught = load_teacher(config)
        rows = ppo.batch_size * num_games // ppo.n_envs  # this process's part
        teachers = (
            taught and Teacher(config, *taught, rows, random),
            load_off_path_teacher(config, rows, random),
        )
        self.teachers = [teacher for teacher in teachers if teacher]
        self.games_finished = 0
        self._asks_all = not ppo.kernels  # as released runs did, whose rounding this keeps
        self._record = record_of(game)
        self._deal(self.engine.all_rows)
        none = self.engine.all_rows[:0]  # adding no rows tells the buffer its columns
        seen = self.engine.observe(none)
        masks = self.encoder.encode(*seen).moves
        self._add(none, none, *seen, masks=masks, actions=none, log_probs=np.float32(0))

    def step(
        self, policy: Policy, progress_left: float = 1.0, shape: Shaper = lambda rewards, _: rewards
    ) -> tuple[Step, Floats]:
        """One decision in every game. Returns it, with the rewards that were credited."""
        return self.advance(partial(sample_from, policy), progress_left, shape)

    def advance(self, sampler: Sampler, progress_left: float, shape: Shaper) -> tuple[Step, Floats]:
        """Like `step`, for a policy that draws its own moves."""
        engine, games = self.engine, self.engine.all_rows
        seats = engine.movers(games)
        learning = self.opponents.learners[games, seats]
        observations, masks = engine.observe_seats(games, seats)
        own = slice(None) if learning.all() else learning
        asked, kept = self._rows_to_ask(learning, own)
        encoded = self.encoder.encode(observations[asked], masks[asked])
        draws = self._random.random(len(games))[asked]
        moves, log_probs = sampler(encoded.inputs, encoded.moves, draws)
        inputs = encoded.inputs[kept]
        self._add(
            games[own],
            seats[own],
            *((inputs, None) if self.encoder.is_plain else (observations[own], masks[own])),
            observations=inputs,
            masks=encoded.moves[kept],
            actions=moves[kept],
            log_probs=log_probs[kept],
        )
        actions = np.zeros(len(games), np.int64)
        actions[own] = encoded.actions[games[: len(moves)], moves][kept]
        self._let_rivals_choose(actions, ~learning)

        rewards = engine.step(games, actions)
        statuses = engine.states["status"].copy()
        finished = statuses != PLAYING
        ended = finished | self._round_ended(actions, rewards)
        self._reshape(rewards, finished, progress_left)
        endings = (statuses == TERMINATED, statuses == TRUNCATED)
        learners = self.opponents.learners.copy()
        step = Step(observations, masks, seats, actions, learners, *endings, 1 - progress_left)
        rewards = shape(rewards, step)
        self.buffer.pay(rewards, ended)
        if self._settings.waiting_values:
            waiting = games[learning & ~ended & (engine.movers(games) != seats)]
            seen = engine.observe_seats(waiting, seats[waiting])
            self._add(waiting, seats[waiting], *seen, actions=NO_ACTION)
        if finished.any():
            self.games_finished += int(finished.sum())
            if self.opponents.pool:
                self.opponents.record(games[finished], engine.shares(games[finished]))
            self._deal(games[finished])
        return step, rewards

    def seed(self, seed: Sequence[int]) -> None:
        """Decide anew every roll and choice to come. The games in progress go on."""
        self._random.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        for engine in self._engines().values():
            engine.seed(int(self._random.integers(2**63)))

    def state(self) -> dict[str, Any]:
        rows = self.buffer.state()
        return {
            **{key: engine.states.view(np.uint8) for key, engine in self._engines().items()},
            "games_finished": self.games_finished,
            "opponents": self.opponents.state(),
            "trajectories": {_STORED_AS.get(name, name): column for name, column in rows.items()},
            "random": self._random.bit_generator.state,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        for key, engine in self._engines().items():
            _load_games(engine, state[key])
        self.games_finished = state["games_finished"]
        self.opponents.load_state(state["opponents"])
        rows = state["trajectories"]
        self.buffer.load_state(rows | {name: rows[key] for name, key in _STORED_AS.items()})
        if not np.isin(self.buffer.actions, range(NO_ACTION, self.encoder.num_moves)).all():
            raise ValueError("its rollout does not fit its config; start a new run with init_from")
        self._random.bit_generator.state = state["random"]

    def _engines(self) -> dict[str, Engine]:
        """By their keys in a checkpoint."""
        return {"games": self.engine} | {teacher.key: teacher.engine for teacher in self.teachers}

    def _rows_to_ask(self, learning: Bools, own: Any) -> tuple[Any, Any]:
        """The games that go through the network, and which of its answers are the learner's.

        They come in a few sizes only, since torch compiles its bfloat16 products for each.
        """
        rows = np.flatnonzero(learning)
        size = (len(rows) // ROW_STEP + 1) * ROW_STEP
        if self._asks_all or size >= len(learning):
            return slice(None), own
        return np.pad(rows, (0, size - len(rows))), slice(len(rows))

    def _add(self, games: Ints, seats: Ints, seen: Floats, legal: Any, **columns: Any) -> None:
        """`seen` and `legal` are as the game gives them. The columns are as the encoder does."""
        if "observations" not in columns:
            columns["observations"] = self.encoder.encode(seen, legal).inputs
        columns["privileged"] = (
            self.encoder.encode_privileged(seen, self.engine.reveal(games, seats))
            if self.privileged_size
            else np.zeros((len(games), 0), np.float32)
        )
        if self._keeps_originals:
            columns |= {"original_observations": seen, "original_masks": legal}
        self.buffer.add(games, seats, **columns)

    def _reshape(self, rewards: Floats, finished: Bools, progress_left: float) -> None:
        """Turn what the game paid into what the learner is to want."""
        settings = self._settings
        if settings.survival_pay != 1:
            rewards[rewards > 0] *= settings.survival_pay
        if settings.shaping:
            part = settings.shaping_part
            rewards *= settings.shaping * max(0.0, (progress_left - (1 - part)) / part)
            rewards[finished] += self.engine.win_rewards(np.flatnonzero(finished))

    def _let_rivals_choose(self, actions: Ints, theirs: Bools) -> None:
        for index, rival in enumerate(self.opponents.agents):
            games = np.flatnonzero(theirs & (self.opponents.rivals == index))
            if len(games):
                actions[games] = choose(rival, self.engine, games, self._random.random(len(games)))

    def _round_ended(self, actions: Ints, rewards: Floats) -> Bools | bool:
        """Under the dense reward, only the moves that end a round pay."""
        if not self._settings.by_round:
            return False
        has_paid = np.abs(rewards) @ np.ones(rewards.shape[1], np.float32) > 0
        ended: Bools = has_paid | self._record.ends_round(self.engine.game, actions)
        return ended

    def _deal(self, games: Ints) -> None:
        self.engine.start(games)
        if self._settings.table_sizes and self._record.keep_seats:
            self._record.keep_seats(self.engine, games, self.opponents.players[games])
        self.opponents.seat(games, self._random)


def _load_games(engine: Engine, stored: Any) -> None:
    fits = (stored.dtype, stored.shape) == (np.uint8, (engine.states.nbytes,))
    if not (fits and engine.game.are_in_play(stored.view(engine.game.state_dtype)).all()):
        raise ValueError(
            f"its games in progress are not games of {engine.game!r}; start a new run from its "
            "weights, with init_from"
        )
    engine.states.view(np.uint8)[:] = stored
