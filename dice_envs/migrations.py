"""All that exists so that the data which earlier releases stored still opens.

Each `load_` function is the `__setstate__` of one class. tests/samples/released has the pickles
that need them.
"""

import importlib
import os
import sys
import time
from collections.abc import Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from dice_envs.runtime.arrays import Records

# Pickles name their classes by module. Each old module is listed with the one that has them now.
MOVED = {
    "rendering": "rendering.renderer",
    "text": "text.interface",
    "aec": "adapters.aec",
    "batch": "adapters.batch",
    "opposed": "adapters.opponents",
    "single_agent": "adapters.single_agent",
    "vector": "adapters.vector",
    "engine": "runtime.engine",
    "threads": "runtime.threads",
    "layout": "runtime.layout",
    "bots": "agents",
    "bluffers.bots": "bluffers.bots.probabilistic",
    "bluffers.bayesian": "bluffers.bots.bayesian",
    "dwarven.bots": "dwarven.bots.greedy",
    "dwarven.expectimax": "dwarven.bots.expectimax",
    "population": "population",  # for a class that was renamed there
}
RENAMED = {"Seated": "MemberAgent"}

# The state of Bluffer's Dice in 0.1.0. Today's has another size, which tells their bytes apart.
_BLUFFERS_0_1 = np.dtype(
    [
        ("rng", np.uint64),
        *((name, np.int32) for name in ("to_move", "status")),
        *((name, np.uint8, 16) for name in ("won", "out")),
        *((name, np.int32) for name in ("dice_in_play", "bid_quantity", "bid_face", "bidder")),
        ("dice_counts", np.int8, 16),
        *((name, np.int32) for name in ("showdowns", "shown_quantity", "shown_face")),
        *((name, np.int32) for name in ("shown_bidder", "shown_caller", "shown_loser")),
        *((name, np.int8, (16, 16)) for name in ("hands", "shown_hands")),
        ("bids_made", np.uint64, 30),
    ],
    align=True,
)


def current_states(game: Any, stored_bytes: Any, count: int) -> Records:
    """Read the states that this or an earlier release stored as bytes.

    The games may be finished ones. `game.are_in_play` checks those that are to go on.

    Args:
        game: The game that they belong to.
        stored_bytes: A flat array of uint8.
        count: How many states it holds.

    Returns:
        A new array of `count` records of `game.state_dtype`.

    Raises:
        ValueError: If the bytes are not that many states of this game.
    """
    stored, today = np.array(stored_bytes), game.state_dtype
    if stored.dtype == np.uint8:
        if stored.shape == (count * today.itemsize,):
            return stored.view(today)
        if "players_ahead" in today.names and stored.shape == (count * _BLUFFERS_0_1.itemsize,):
            return _with_house_rule_fields(stored.view(_BLUFFERS_0_1), today)
    raise ValueError(f"the stored games are not {count} games of {game!r}")


def _with_house_rule_fields(old: Records, today: np.dtype[Any]) -> Records:
    """0.1.0 kept what the house rules remember in the last three columns of `shown_hands`."""
    states, shown = np.zeros(len(old), today), old["shown_hands"]
    for name in old.dtype.names or ():
        states[name] = shown[:, :, :13] if name == "shown_hands" else old[name]
    states["players_ahead"], states["had_palifico"] = shown[:, :, 13], shown[:, :, 14]
    states["in_palifico"], states["shown_by"] = shown[:, 0, 15], shown[:, 1, 15]
    return states


def load_engine(engine: Any, stored: dict[str, Any]) -> None:
    vars(engine).update(stored)
    if engine.states.dtype == _BLUFFERS_0_1:
        engine.states = _with_house_rule_fields(engine.states, engine.game.state_dtype)


def load_snapshot(snapshot: Any, stored: dict[str, Any]) -> None:
    state = current_states(stored["game"], np.frombuffer(stored["state"], np.uint8), 1)
    bookkeeping = stored["bookkeeping"]
    if len(bookkeeping) == 6:  # it lacks the agents' infos
        bookkeeping += ({agent: {} for agent in bookkeeping[0]},)
    vars(snapshot).update(stored, state=state.tobytes(), bookkeeping=bookkeeping)


def load_showdown(showdown: Any, stored: dict[str, Any]) -> None:
    vars(showdown).update({"losers": (stored["loser"],)} | stored)


def load_batch(batch: Any, stored: dict[str, Any]) -> None:
    vars(batch).update({"_ended": (), "_final": None} | stored)


def load_opposed_games(
    games: Any, stored: dict[str, Any], lineup_type: Any, episodes_type: Any
) -> None:
    vars(games).update({"_own_streams": {}} | stored)
    if "episodes" in stored:
        games.episodes = episodes_type(**stored["episodes"])
        return
    # Up to 0.2.0, the observations were written only when they were asked for.
    engine, rows, seats = games.engine, games.engine.all_rows, games.seats
    games.episodes = episodes = episodes_type.empty(engine)
    episodes.unpaid[:] = vars(games).pop("_unpaid")
    if games._started:
        episodes.observations[:], episodes.masks[:] = engine.observe_seats(rows, seats)
        episodes.over[:] = ~episodes.masks.any(axis=1)
    if "_lineups" in stored:
        return
    # In 0.1.0 all the games had the same opponents, which could not be changed.
    seated = [stored["_opponents"][index] for index in stored["_opponent_at"][1:]]
    lineup, count = lineup_type(seated, games.engine.game, rows=()), len(games.seats)
    lineup.seatings = dict(enumerate(vars(games).pop("_seatings", ())))
    games._lineups, games._members = [lineup], np.zeros((count, len(seated) + 1), np.uint64)
    games._lineup_of, games._next_lineup_of = np.zeros((2, count), np.int64)
    games._index_lineups()


def load_vector_env(env: Any, stored: dict[str, Any]) -> None:
    """Up to 0.2.0, the environment kept the accounts of its episodes, and not its games."""
    vars(env).update(stored)
    if "_over" in stored:
        own, episodes = vars(env), env._games.episodes
        env._games.limit_steps(own.pop("max_episode_steps", None))
        episodes.returns[:], episodes.lengths[:] = own.pop("_episodes", (0, 0))
        episodes.over[:] = own.pop("_over")


def load_vec_env(env: Any, stored: dict[str, Any], renderer_type: Any) -> None:
    added = {"_started_at": time.time(), "_renderer": renderer_type(stored["game"], None, "own")}
    vars(env).update(added | stored)
    if "_returns" in stored:
        episodes = env._games.episodes
        episodes.returns[:], episodes.lengths[:] = map(vars(env).pop, ("_returns", "_lengths"))


def load_chat_client(client: Any, stored: dict[str, Any], given: Any) -> None:
    """0.2.0 pickled the key, which may be the environment's, and meant for another server."""
    vars(client).update(stored)
    if key := vars(client).pop("_api_key", None):
        key = None if key in ("none", os.environ.get("OPENAI_API_KEY")) else key
        headers, client._query, body = (
            client.parameters.pop(f"extra_{part}", None) or {}
            for part in ("headers", "query", "body")
        )
        client._credentials = given(client.base_url, key, headers)
        client.parameters |= body


class Redirects(MetaPathFinder, Loader):
    """Finds the names of each old module of `package` in its new one, on first use."""

    def __init__(
        self, package: str, moved: Mapping[str, str], renamed: Mapping[str, str] = {}
    ) -> None:
        self.moved = {f"{package}.{old}": f"{package}.{new}" for old, new in moved.items()}
        self._renamed = renamed

    def install(self) -> None:
        sys.meta_path.append(self)
        for name in self.moved.keys() & sys.modules.keys():  # modules that have become packages
            self.exec_module(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_parent = any(old.startswith(f"{name}.") for old in self.moved)
        return (
            ModuleSpec(name, self, is_package=is_parent)
            if is_parent or name in self.moved
            else None
        )

    def exec_module(self, module: ModuleType) -> None:
        def find(name: str) -> Any:
            is_home = self.moved[module.__name__] == module.__name__
            if name.startswith("__") or (is_home and name not in self._renamed):
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            home = importlib.import_module(self.moved[module.__name__])
            return getattr(home, self._renamed.get(name, name))

        if module.__name__ in self.moved:
            vars(module)["__getattr__"] = find
