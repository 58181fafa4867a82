"""Playing the training games, and writing down what the learner's seats saw and did."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dice_envs.agents import Agent, choose
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.compat import alias
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.config.schema import Config
from dice_training.networks.registry import NETWORKS
from dice_training.selfplay.buffer import NO_ACTION, RolloutBuffer
from dice_training.selfplay.opponents import Opponents

Policy = Callable[[Floats, Bools], Floats]


def training_game(config: Config) -> Game:
    """The game as it is practised. An agent is always saved and judged under `config.env`."""
    changes: dict[str, Any] = {}
    if config.selfplay.by_round or config.selfplay.shaping:
        changes["reward"] = "dense"
    if config.selfplay.uneven_starts:
        changes["uneven_starts"] = config.selfplay.uneven_starts
    return config.make_game().with_options(**changes)


class Collector:
    trajectories, lens = alias("buffer"), alias("encoder")

    def __init__(
        self,
        config: Config,
        num_games: int,
        fixed_opponents: Sequence[tuple[Agent, float]],
        random: np.random.Generator,
    ) -> None:
        game, settings = training_game(config), config.selfplay
        self._settings, self._random = settings, random
        self.encoder = NETWORKS[config.ppo.network].encoder(game)
        self.privileged_size = self.encoder.privileged_size if settings.central_critic else 0
        self.engine = Engine(game, num_games, int(random.integers(2**63)))
        self.opponents = Opponents(game, num_games, settings, fixed_opponents, config.ppo.network)
        self.buffer = RolloutBuffer(
            num_games,
            game.num_players,
            new_rows=num_games * config.ppo.n_steps * (1 + settings.waiting_values),
            sizes=(self.encoder.input_size, self.privileged_size, self.encoder.num_moves),
        )
        self.games_finished = 0
        self._deal(self.engine.all_rows)

    def step(self, policy: Policy, progress_left: float = 1.0) -> None:
        """One decision in every game."""
        engine, games = self.engine, self.engine.all_rows
        seats = engine.movers(games)
        learning = self.opponents.learners[games, seats]
        observations, masks = engine.observe_seats(games, seats)
        encoded = self.encoder.encode(observations, masks)
        # The whole batch goes through the network: each new shape would cost a compilation.
        probabilities = policy(encoded.inputs, encoded.moves)
        moves = sample(probabilities, self._random.random(len(games)))
        own = slice(None) if learning.all() else learning
        self._add(
            games[own],
            seats[own],
            observations[own],
            observations=encoded.inputs[own],
            masks=encoded.moves[own],
            actions=moves[own],
            log_probs=np.log(probabilities[games, moves][own]),
        )
        actions = encoded.actions[games, moves].astype(np.int64)
        self._let_rivals_choose(actions, ~learning)

        rewards = engine.step(games, actions)
        finished = engine.states["status"] != PLAYING
        ended = finished | self._round_ended(rewards)
        self._reshape(rewards, finished, progress_left)
        self.buffer.pay(rewards, ended)
        if self._settings.waiting_values:
            waiting = games[learning & ~ended & (engine.movers(games) != seats)]
            observations, masks = engine.observe_seats(waiting, seats[waiting])
            inputs = self.encoder.encode(observations, masks).inputs
            self._add(waiting, seats[waiting], observations, observations=inputs, actions=NO_ACTION)
        if finished.any():
            self.games_finished += int(finished.sum())
            if self.opponents.pool:
                self.opponents.record(games[finished], engine.shares(games[finished]))
            self._deal(games[finished])

    def state(self) -> dict[str, Any]:
        return {
            "games": self.engine.states.view(np.uint8),
            "games_finished": self.games_finished,
            "opponents": self.opponents.state(),
            "trajectories": self.buffer.state(),
            "random": self._random.bit_generator.state,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        game, stored = self.engine.game, state["games"]
        fits = (stored.dtype, stored.shape) == (np.uint8, (self.engine.states.nbytes,))
        if not (fits and game.are_in_play(stored.view(game.state_dtype)).all()):
            raise ValueError(
                f"its games in progress are not games of {game!r}; start a new run from its "
                "weights, with init_from"
            )
        self.engine.states.view(np.uint8)[:] = stored
        self.games_finished = state["games_finished"]
        self.opponents.load_state(state["opponents"])
        self.buffer.load_state(state["trajectories"])
        self._random.bit_generator.state = state["random"]

    def _add(self, games: Ints, seats: Ints, seen: Floats, **columns: Any) -> None:
        """`seen` is as the game shows it. The columns are as the encoder does."""
        if self.privileged_size:
            columns["privileged"] = self.encoder.encode_privileged(
                seen, self.engine.reveal(games, seats)
            )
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

    def _round_ended(self, rewards: Floats) -> Bools | bool:
        """Under the dense reward, exactly the moves that end a round pay."""
        return (
            self._settings.by_round and np.abs(rewards) @ np.ones(rewards.shape[1], np.float32) > 0
        )

    def _deal(self, games: Ints) -> None:
        self.engine.start(games)
        self.opponents.seat(games, self._random)
