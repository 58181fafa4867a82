"""Saved games as a Minari dataset, with one episode for each seat of each game."""

import importlib
import shutil
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium
import numpy as np

from dice_envs.game import Game
from dice_envs.registry import register_game
from dice_envs.runtime.core import TRUNCATED
from dice_training.extras import missing_library
from dice_training.storage.replays import Replay, common_game, replay_arrays


def export_minari(replays: Iterable[Replay], dataset_id: str) -> Any:
    """Write games to Minari's local datasets, as one episode for each seat that made a move.

    Needs the minari extra, and never overwrites a dataset.

    An episode's `observations` are those of the seat's moves and of the game's end. Its `rewards`
    are what the seat was paid from each move to its next, where the first includes any earlier
    ones. Its `infos` have `action_mask`, `seat` and `deal`, and its metadata has the `player` and
    the `game`.

    Args:
        replays: Games that all have the same options.
        dataset_id: Minari's name for the dataset, such as "dice/expert-v0".

    Returns:
        The `MinariDataset`.

    Raises:
        ValueError: If the games differ, there are none, or the id is malformed or taken.
    """
    path = check_new_dataset(dataset_id)
    import minari

    games = list(replays)
    game = common_game(games)
    names = ", ".join(dict.fromkeys(name for replay in games for name in replay.players))
    dataset: Any = None
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"`\w+` is set to None")  # the author, and the like
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                [],
                _gymnasium_spec(game),
                algorithm_name=names,
                description=f"{len(games):,} games of {game.title}, with an episode for each seat.",
            )
        dataset.storage.update_episodes(
            minari.data_collector.EpisodeBuffer(**episode)
            for replay in games
            for episode in _seat_episodes(replay)
        )
        dataset.storage.update_episode_metadata(
            {"game": number, "player": replay.players[seat]}
            for number, replay in enumerate(games)
            for seat in _seats_with_moves(replay)
        )
    except BaseException as error:
        # Minari makes the folder first, and refuses in these ways if another export has made it.
        if dataset is None and (isinstance(error, FileExistsError) or "exists" in str(error)):
            raise _taken(path, dataset_id) from error
        shutil.rmtree(path, ignore_errors=True)  # half a dataset would open, and hold its id
        raise
    return minari.load_dataset(dataset_id)


def check_new_dataset(dataset_id: str) -> Any:
    """Raise now, before any work, if the dataset cannot be made. Returns its folder."""
    try:
        from minari.dataset.minari_dataset import DATASET_ID_RE
        from minari.storage import get_dataset_path

        importlib.import_module("h5py")  # which Minari needs only once it has made the folder
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(missing_library(error, "minari"), name=error.name) from error
    if not ((parts := DATASET_ID_RE.fullmatch(dataset_id)) and parts["version"]):
        raise ValueError(f"a Minari id looks like dice/expert-v0, not {dataset_id!r}")
    if (path := get_dataset_path(dataset_id)).exists():
        raise _taken(path, dataset_id)
    return path


def _taken(path: Any, dataset_id: str) -> ValueError:
    return ValueError(
        f"{path} exists already; choose another id, or run: minari delete {dataset_id}"
    )


def _seats_with_moves(replay: Replay) -> list[int]:
    return sorted({*replay.movers()[: len(replay.actions) - replay.is_forfeited]})


def _seat_episodes(replay: Replay) -> Iterator[dict[str, Any]]:
    if not (seats := _seats_with_moves(replay)):
        return
    arrays, (*_, (end, _)) = replay_arrays([replay]), replay.positions()
    for seat in seats:
        rows = np.flatnonzero(arrays["seats"] == seat)
        last_observation, last_mask = end.observe_seats(end.all_rows, np.array([seat]))
        is_last = rows == rows[-1]
        is_truncated = end.states["status"][0] == TRUNCATED and not end.states["out"][0, seat]
        yield {
            "observations": np.vstack([arrays["observations"][rows], last_observation]),
            "actions": arrays["actions"][rows],
            # A step is paid until the seat's next move, and the first also for what came before.
            "rewards": np.add.reduceat(arrays["rewards"][:, seat], [0, *rows[1:]]),
            "terminations": is_last & (not is_truncated),
            "truncations": is_last & is_truncated,
            "infos": {
                "action_mask": np.vstack([arrays["action_masks"][rows], last_mask]).view(np.int8),
                "seat": np.full(len(rows) + 1, seat),
                "deal": np.full(len(rows) + 1, replay.deal, np.uint64),
            },
        }


def _gymnasium_spec(game: Game) -> Any:
    """For `recover_environment`. It keeps its own defaults where the games had the game's."""
    register_game(type(game))
    (spec,) = (each for each in gymnasium.registry.values() if each.kwargs.get("game") == game.id)
    return gymnasium.make(spec.id, **game.changed_options()).spec
