"""The teacher that a config names. The policy copies it in its own games, or in a replay file."""

import dataclasses
import math
import warnings
from pathlib import Path

import numpy as np

from dice_envs.agents import as_agent
from dice_envs.game import Game, make_bot
from dice_envs.players import Player
from dice_envs.runtime.engine import Engine
from dice_envs.text.wording import listed
from dice_training.agents.loading import load_agent
from dice_training.config.schema import Config
from dice_training.games.registry import record_of
from dice_training.machine import check_memory
from dice_training.networks.distillation import Distillation, DistillationBatch
from dice_training.networks.encoder import Encoder
from dice_training.selfplay.partners import as_meant
from dice_training.storage.archive import naming
from dice_training.storage.replays import Replay, is_replay_file, read_replays, replay_arrays

NOTABLE_SHARE = 0.05  # of the moves; leaving out more than this earns a warning
POSITIONS_PER_ROW = 0.25  # that the teacher adds to a minibatch
BOT_SHARE, RANDOM_SHARE = 0.05, 0.07


def names_replays(spec: str) -> bool:
    path = _split(spec)[0]
    return path.suffix == ".jsonl" or (path.is_file() and is_replay_file(path))


class ReplayTeacher:
    """`spec` is a replay file, or "FILE#NAME" for the moves of the players with that name.

    It draws its batches with `random` and has no other state, so a run resumes exactly.
    """

    def __init__(
        self, spec: str, game: Game, encoder: Encoder, batch_size: int, random: np.random.Generator
    ) -> None:
        self._batch_size, self._random = batch_size, random
        path, name = _split(spec)
        replays = _replays_for(path, game)
        _check_name(name, replays, path)
        count = sum(len(replay.actions) for replay in replays)
        check_memory(
            count * (4 * encoder.input_size + 2 * encoder.num_moves),
            f"copying {count:,} moves",
            "teach from fewer games",
        )
        self._inputs = np.empty((count, encoder.input_size), np.float32)
        self._masks = np.empty((count, encoder.num_moves), np.bool_)
        self._chosen = np.empty_like(self._masks)
        self._size, wanted = 0, 0
        for replay in replays:
            if len(replay.actions) > replay.is_forfeited:
                wanted += self._add(replay, name, encoder)
        if not self._size:
            raise ValueError(f"{path} has no move that this network could copy")
        if (lost := 1 - self._size / wanted) > NOTABLE_SHARE:
            warnings.warn(
                f"this network cannot make {lost:.0%} of the moves in {path}, so it does not learn "
                "from those; ppo.network: plain can make them all",
                stacklevel=1,
            )

    def next_batch(self) -> DistillationBatch:
        rows = self._random.integers(self._size, size=self._batch_size)
        targets = self._chosen[rows].astype(np.float32)
        return DistillationBatch(self._inputs[rows], self._masks[rows], targets)

    def _add(self, replay: Replay, name: str | None, encoder: Encoder) -> int:
        """Keep those of the teacher's moves that the student can make. Returns how many it made."""
        arrays = replay_arrays([replay])
        inputs, masks, meanings = encoder.encode(arrays["observations"], arrays["action_masks"])
        chosen = masks & (meanings == arrays["actions"][:, None])
        is_teacher = np.array([name in (None, each) for each in replay.players])[arrays["seats"]]
        kept = np.flatnonzero(is_teacher & chosen.any(axis=1))
        rows = slice(self._size, self._size + len(kept))
        self._inputs[rows], self._masks[rows] = inputs[kept], masks[kept]
        self._chosen[rows], self._size = chosen[kept], rows.stop
        return int(is_teacher.sum())


def _split(spec: str) -> tuple[Path, str | None]:
    file, mark, name = spec.partition("#")
    whole = Path(spec).expanduser()
    return (Path(file).expanduser(), name) if mark and not whole.exists() else (whole, None)


def _replays_for(path: Path, game: Game) -> list[Replay]:
    """The file's games, set to give the observations of the student's game."""
    if not path.is_file():
        raise ValueError(f"there is no replay file {path}")
    replays, seen_as = read_replays(path), {}
    plain = game.without_extra_sections()
    for recorded in dict.fromkeys(replay.game for replay in replays):
        if differences := recorded.without_extra_sections().differences(plain):
            raise ValueError(f"{path} has games of {'; '.join(differences)}")
        # Neutral options, such as who opens, still decide how the saved moves play out.
        own = recorded.option_values()
        seen_as[recorded] = game.with_options(**{key: own[key] for key in game.neutral_options})
    return [dataclasses.replace(replay, game=seen_as[replay.game]) for replay in replays]


def _check_name(name: str | None, replays: list[Replay], path: Path) -> None:
    names = sorted({each for replay in replays for each in replay.players})
    if name is not None and name not in names:
        raise ValueError(f"{path} has no player {name!r}; its players are {listed(names)}")
    if name is None and len(names) > 1:
        warnings.warn(
            f"the policy copies all the players in {path}: {listed(names)}. To copy one, "
            f"set selfplay.teacher={path}#NAME",
            stacklevel=1,
        )


class Teacher:
    """The config's teacher at each variant. `batch_size` is that of the learner's own rows."""

    def __init__(
        self, config: Config, encoder: Encoder, batch_size: int, random: np.random.Generator
    ) -> None:
        variants, self._sources = config.selfplay.variants, {}
        weights = [v.weight if v.teacher_weight is None else v.teacher_weight for v in variants]
        weights = weights or [1]
        for index, variant in enumerate(config.variant_configs()):
            if not weights[index]:
                continue
            rows = math.ceil(batch_size * POSITIONS_PER_ROW * weights[index] / sum(weights))
            seen_by = encoder.for_variant(variant.make_game()) if variants else encoder
            where = f" at selfplay.variants.{index} (teacher_weight: 0 leaves a variant untaught)"
            with naming("selfplay.teacher" + where * bool(variants)):
                self._sources[index] = _source(variant, seen_by, rows, random)

    def next_batch(self) -> DistillationBatch:
        parts = zip(*(source.next_batch() for source in self._sources.values()), strict=True)
        return DistillationBatch(*map(np.concatenate, parts))

    def engines(self) -> dict[str, Engine]:
        """Its games in progress, by their key in a checkpoint. A replay file plays none."""
        return {
            f"teacher_games{index or ''}": source.engine
            for index, source in self._sources.items()
            if isinstance(source, Distillation)
        }


def _source(
    config: Config, encoder: Encoder, rows: int, random: np.random.Generator
) -> Distillation | ReplayTeacher:
    selfplay, game = config.selfplay, config.make_game()
    if names_replays(spec := str(selfplay.teacher)):
        return ReplayTeacher(spec, game, encoder, rows, random)
    agent = load_agent(as_meant(spec, config, game), game, allow_import=False)
    if isinstance(agent, Player):
        raise ValueError(f"{spec} is a Player, and has no probabilities to copy")
    agent = as_agent(agent, game)  # which refuses a population
    bot = make_bot(record_of(game).varied_bot, game)
    if selfplay.uneven_starts and "uneven_starts" in game.option_values():
        game = game.with_options(uneven_starts=selfplay.uneven_starts)
    engine = Engine(game, rows, int(random.integers(2**63)))
    return Distillation(agent, engine, encoder, random, bot, BOT_SHARE, RANDOM_SHARE)
