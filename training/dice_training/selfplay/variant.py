"""The training games under one choice of options, and what the learner saw and did in them."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from dice_envs.game import Game
from dice_envs.migrations import current_states
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.core import PLAYING, TERMINATED, TRUNCATED
from dice_envs.runtime.engine import Engine
from dice_training.config.schema import Config
from dice_training.games.registry import record_of
from dice_training.networks.encoder import Encoder
from dice_training.networks.softmax import sample_moves
from dice_training.selfplay.buffer import NO_ACTION, RolloutBuffer
from dice_training.selfplay.opponents import SELF, Opponents, WeightedOpponents

Actor = Callable[[Floats], Floats]  # from the encoder's inputs to logits
Shaper = Callable[[Floats, "Step"], Floats]


def training_game(config: Config) -> Game:
    """The game as it is practised. An agent is always saved and judged under `config.env`."""
    game = config.make_game()
    # These pay a seat as soon as it is out, so that a game can end with the learner's part in it.
    changes = {
        name: value
        for name, value in game.one_learner_options.items()
        if name in game.neutral_options and name != "reward"
    }
    if config.selfplay.by_round or config.selfplay.shaping:
        changes["reward"] = "dense"
    if config.selfplay.uneven_starts and "uneven_starts" in game.option_values():
        changes["uneven_starts"] = config.selfplay.uneven_starts
    return game.with_options(**changes)


@dataclass(frozen=True)
class Step:
    """One decision in every training game, as `shape_rewards` and callbacks are told of it.

    Attributes:
        observations: `[games, size]`, as the movers saw them.
        action_masks: `[games, actions]`.
        seats: `[games]`, who moved.
        actions: `[games]`, their moves.
        learners: `[games, players]`: the seats that the policy plays.
        terminated: `[games]`: whether the move finished the game, or put the learner out of it.
        truncated: `[games]`: whether the game ran out of turns, or stalled.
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


class VariantGames:
    def __init__(
        self,
        config: Config,
        encoder: Encoder,
        buffer: RolloutBuffer,
        games: range,
        opponents: WeightedOpponents,
        random: np.random.Generator,
        keep_observations: bool,
    ) -> None:
        """`games` are its numbers in the buffer, which it shares with the other variants."""
        game = training_game(config)
        self._settings, self._random, self._record = config.selfplay, random, record_of(game)
        self.encoder, self._buffer, self._first_game = encoder, buffer, games.start
        self._keeps_originals = keep_observations and not encoder.is_plain
        self.engine = Engine(game, len(games), int(random.integers(2**63)))
        self.opponents = Opponents(config, len(games), opponents)
        self.endings = np.zeros(2, np.int64)  # the games that ended, and those with no winner
        self._stall_marks = np.zeros((len(games), 2), np.int64)

    def start(self) -> None:
        self._deal(self.engine.all_rows)
        none = self.engine.all_rows[:0]  # adding no rows tells the buffer its columns
        self._add(none, none, *self.engine.observe(none), None)

    def step(
        self,
        actor: Actor,
        progress: float = 0.0,
        shape: Shaper | None = None,
        describe: bool = False,
    ) -> tuple[Step | None, Floats]:
        """One decision in every game. Returns its `Step` if asked to, and the credited rewards."""
        engine, games = self.engine, self.engine.all_rows
        seats = engine.movers(games)
        learners = self.opponents.seats == SELF
        own = np.flatnonzero(learners[games, seats])
        seen = engine.observe_seats(own, seats[own])
        actions = np.zeros(len(games), np.int64)
        if len(own):
            actions[own] = self._add(own, seats[own], *seen, actor)
        if len(own) < len(games):
            self.opponents.move(engine, seats, actions, self._random)
            seen = engine.observe_seats(games, seats) if describe or shape else seen

        rewards = engine.step(games, actions)
        stalled = self._stalled()
        statuses = self._statuses(learners, stalled)
        finished = statuses != PLAYING
        ended = finished | self._round_ended(actions, rewards)
        self._reshape(rewards, finished, progress)
        # At a large table, the usual reward for not winning is too mild to make anyone act.
        rewards[stalled] = -1
        step = None
        if describe or shape:
            endings = statuses == TERMINATED, statuses == TRUNCATED
            step = Step(*seen, seats, actions, learners, *endings, progress)
            rewards = shape(rewards, step) if shape else rewards
        self._buffer.pay(rewards, ended, self._first_game)

        if self._settings.waiting_values:
            waiting = own[~ended[own] & (engine.movers(own) != seats[own])]
            self._add(waiting, seats[waiting], *engine.observe_seats(waiting, seats[waiting]), None)
        if len(over := np.flatnonzero(finished)):
            self.endings += [len(over), int(np.count_nonzero(statuses == TRUNCATED))]
            if self.opponents.mixture():
                self.opponents.record(over, engine.shares(over))
            self._deal(over)
        return step, rewards

    def state(self) -> dict[str, Any]:
        return {
            "games": self.engine.states.view(np.uint8),
            "stall_marks": self._stall_marks,
            "opponents": self.opponents.state(),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        load_games(self.engine, state["games"])
        self._stall_marks[:] = state["stall_marks"]
        self.opponents.load_state(state["opponents"])

    def _add(
        self, games: Ints, seats: Ints, observations: Floats, masks: Bools, actor: Actor | None
    ) -> Ints:
        """Record what these seats see. With an actor they also choose, and get their actions."""
        inputs, legal, meanings = self.encoder.encode(observations, masks)
        if actor:
            moves, log_probs = sample_moves(actor(inputs), legal, self._random.random(len(games)))
        else:
            moves, log_probs = np.full(len(games), NO_ACTION), np.zeros(len(games), np.float32)
        privileged = np.zeros((len(games), 0), np.float32)
        if self._settings.central_critic:
            hidden = self.engine.reveal(games, seats)
            privileged = self.encoder.encode_privileged(observations, hidden)
        originals = {"original_observations": observations, "original_masks": masks}
        self._buffer.add(
            self._first_game + games,
            seats,
            observations=inputs,
            privileged=privileged,
            masks=legal,
            actions=moves,
            log_probs=log_probs,
            **(originals if self._keeps_originals else {}),
        )
        return meanings[np.arange(len(games)), moves]

    def _reshape(self, rewards: Floats, finished: Bools, progress: float) -> None:
        """Compute the training rewards from the game's rewards, in place."""
        settings = self._settings
        if settings.shaping:
            faded = progress / (settings.shaping_part or math.inf)
            rewards *= settings.shaping * max(0.0, 1 - faded)
            rewards[finished] += self.engine.win_rewards(np.flatnonzero(finished))

    def _statuses(self, learners: Bools, stalled: Ints) -> Ints:
        """The games' own, except that training also ends those that have nothing left to teach."""
        statuses: Ints = self.engine.states["status"].copy()
        statuses[stalled] = TRUNCATED
        if self.opponents.mixture():
            is_in = learners & ~self.engine.states["out"][:, : learners.shape[1]].astype(np.bool_)
            statuses[(statuses == PLAYING) & ~is_in.any(axis=1)] = TERMINATED
        return statuses

    def _stalled(self) -> Ints:
        limit, find = self._settings.max_idle_turns, self._record.find_stalled_games
        if not (limit and find):
            return self.engine.all_rows[:0]
        is_playing = self.engine.states["status"] == PLAYING
        return np.flatnonzero(find(self.engine, self._stall_marks, limit) & is_playing)

    def _round_ended(self, actions: Ints, rewards: Floats) -> Bools | bool:
        """Under the dense reward, only the moves that end a round pay."""
        if not self._settings.by_round:
            return False
        has_paid = np.abs(rewards) @ np.ones(rewards.shape[1], np.float32) > 0
        ended: Bools = has_paid | self._record.ends_round(self.engine.game, actions)
        return ended

    def _deal(self, games: Ints) -> None:
        self.engine.start(games)
        if (share := self._settings.uneven_starts) and self._record.start_at_random:
            self._record.start_at_random(
                self.engine, games[self._random.random(len(games)) < share]
            )
        self._stall_marks[games] = -1
        self.opponents.seat(games, self._random)


def load_games(engine: Engine, stored: Any) -> None:
    with suppress(ValueError):
        states = current_states(engine.game, stored, len(engine.states))
        if engine.game.are_in_play(states).all():
            engine.states[:] = states
            return
    raise ValueError(
        f"its games in progress are not games of {engine.game!r}; start a new run from its "
        "weights, with init_from"
    )
