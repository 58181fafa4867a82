"""Filling the rollout buffer from the training games of every variant."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.engine import Engine
from dice_training.config.schema import Config
from dice_training.games.networks import kind_of
from dice_training.selfplay.buffer import NO_ACTION, RolloutBuffer
from dice_training.selfplay.opponents import WeightedOpponents
from dice_training.selfplay.teachers import Teacher
from dice_training.selfplay.variant import Actor, Shaper, Step, VariantGames, load_games

ONE_GAME_ONLY = (
    "under selfplay.variants the games have observations of different sizes, so neither a loss of "
    "your own, shape_rewards nor a callback can read them; remove that key"
)


class Collector:
    """Without `selfplay.variants`, all games are of one variant, the config's own `env`."""

    def __init__(
        self,
        config: Config,
        num_games: int,
        opponents: WeightedOpponents,
        random: np.random.Generator,
        keep_observations: bool = False,
    ) -> None:
        """`keep_observations` stores the game's own observations and masks beside the encoder's."""
        settings, ppo, configs = config.selfplay, config.ppo, config.variant_configs()
        self._random, self.is_mixed = random, bool(settings.variants)
        if self.is_mixed and keep_observations:
            raise ValueError(ONE_GAME_ONLY)
        self.encoder = kind_of(ppo.network).encoder(config.make_game())
        seats = max(each.make_game().num_players for each in configs)
        new_rows = num_games * ppo.n_steps * (1 + settings.waiting_values)
        self.buffer = RolloutBuffer(num_games, seats, new_rows + num_games * seats)
        shares = _share_out(num_games, [variant.weight for variant in settings.variants] or [1])
        self.variants = [
            VariantGames(
                each,
                self.encoder.for_variant(each.make_game()) if self.is_mixed else self.encoder,
                self.buffer,
                games,
                opponents,
                random,
                keep_observations,
            )
            for each, games in zip(configs, shares, strict=True)
        ]
        self.engine, self.opponents = self.variants[0].engine, self.variants[0].opponents
        teachers_rows = ppo.batch_size * num_games // ppo.n_envs
        self.teacher = (
            Teacher(config, self.encoder, teachers_rows, random) if settings.teacher else None
        )
        self._games_logged = 0
        for variant in self.variants:
            variant.start()

    def step(
        self,
        actor: Actor,
        progress: float = 0.0,
        shape: Shaper | None = None,
        describe: bool = False,
    ) -> tuple[Step | None, Floats]:
        """One decision in every game. Returns its `Step` if asked to, and the credited rewards."""
        if self.is_mixed and (shape or describe):
            raise ValueError(ONE_GAME_ONLY)
        results = [variant.step(actor, progress, shape, describe) for variant in self.variants]
        return results[0]

    @property
    def games_finished(self) -> int:
        return self._games_logged + sum(int(variant.endings[0]) for variant in self.variants)

    def take_results(self) -> dict[str, float]:
        """For the log: how the games have ended since the last call."""
        games, unfinished = np.sum([variant.endings for variant in self.variants], 0).tolist()
        self._games_logged += games
        wins: Counter[str] = Counter()
        played: Counter[str] = Counter()
        for variant in self.variants:
            variant.endings[:] = 0
            variant.opponents.move_results_to(wins, played)
        rates = {f"win_rate/{name}": wins[name] / count for name, count in played.items() if count}
        return rates | {"unfinished": unfinished / games} if games else {}

    def seed(self, seed: Sequence[int]) -> None:
        """Decide anew every roll and choice to come. The games in progress go on."""
        self._random.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        for engine in (*(each.engine for each in self.variants), *self._teachers_games().values()):
            engine.seed(int(self._random.integers(2**63)))

    def state(self) -> dict[str, Any]:
        return {
            "variants": [variant.state() for variant in self.variants],
            **{key: each.states.view(np.uint8) for key, each in self._teachers_games().items()},
            "games_finished": self.games_finished,
            "buffer": self.buffer.state(),
            "random": self._random.bit_generator.state,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        for variant, stored in zip(self.variants, state["variants"], strict=True):
            variant.load_state(stored)
            variant.endings[:] = 0
        for key, engine in self._teachers_games().items():
            load_games(engine, state[key])
        self._games_logged = state["games_finished"]
        self.buffer.load_state(state["buffer"])
        if not np.isin(self.buffer.actions, range(NO_ACTION, self.encoder.num_moves)).all():
            raise ValueError("its rollout does not fit its config; start a new run with init_from")
        self._random.bit_generator.state = state["random"]

    def _teachers_games(self) -> dict[str, Engine]:
        return self.teacher.engines() if self.teacher else {}


def _share_out(num_games: int, weights: Sequence[float]) -> list[range]:
    ends = np.round(num_games * np.cumsum([0, *weights]) / sum(weights)).astype(int).tolist()
    shares = list(map(range, ends, ends[1:]))
    if not all(shares):
        raise ValueError(
            f"each process has {num_games} games, which leaves none for one of selfplay.variants; "
            "raise ppo.n_envs, or that variant's weight"
        )
    return shares
