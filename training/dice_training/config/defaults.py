"""The defaults that depend on the game, or on what else a config says."""

import math
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dice_envs.game import Game
from dice_envs.runtime.imports import is_import_spec
from dice_training.agents.loading import load_network, shape_of
from dice_training.config.schema import PPO, Config
from dice_training.games.record import NEWEST_VERSION
from dice_training.games.registry import record_of

Sections = dict[str, dict[str, Any]]

SECTIONS = ("ppo", "selfplay", "evaluation")
LEARNING_RATES = {"soap": PPO().learning_rate, "adam": 0.005}
FULL_RATE_WIDTH, FULL_RATE_ROWS = 64, 4096
# The rate and the short horizon that suit a new network undo much of what a trained one knows.
FINE_TUNING_RATE, FINE_TUNING_GAMMA = 3e-4, 0.99
BATCH_SIZES = {0: 2048, 1_000_000: 4096, 4_000_000: PPO().batch_size}  # by total_steps, from
# Nothing is known of a user's module, so it gets settings that suit most.
OWN_NETWORK: Sections = {
    "ppo": {
        "optimizer": "adam",
        "learning_rate": 2e-3,
        "momentum": 0.9,
        "batch_size": 2048,
        "share_weights": False,
    },
    "selfplay": {"central_critic": False},
}


def with_defaults(game: Game, given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's values over the defaults that differ from the schema's. Later layers win."""
    defaults = merged(
        {"evaluation": {"against": [game.default_bot]}},
        _of_game(game, given),
        _shape_of_start(game, given),
    )
    if is_import_spec(merged(defaults, given).get("ppo", {}).get("network")):
        defaults = merged(defaults, OWN_NETWORK)
    if given.get("init_from"):
        gamma = max(defaults.get("ppo", {}).get("gamma", PPO().gamma), FINE_TUNING_GAMMA)
        defaults = merged(defaults, {"ppo": {"learning_rate": FINE_TUNING_RATE, "gamma": gamma}})
    if game.option_values().get("reward") == "rank":
        defaults = merged(defaults, {"selfplay": {"by_round": False, "shaping": 0.0}})
    values = merged(defaults, given)
    with suppress(TypeError, ValueError, LookupError):  # validation will name the bad value
        values["ppo"] = _with_sizes(values)
        if "population" in values["selfplay"].keys() - given["selfplay"].keys():
            share = values["selfplay"]["population"] * share_left(values["selfplay"])
            values["selfplay"]["population"] = round(share, 10)
    return values


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """A later layer replaces the keys within a section, and not the whole section."""
    values: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            values[key] = {**values.get(key, {}), **value} if key in SECTIONS else value
    return values


def _of_game(game: Game, given: Mapping[str, Any]) -> Mapping[str, Any]:
    sections = record_of(game).config_defaults
    own = record_of(game).network_defaults(game)
    # Keys that describe a plain network overrule the game's own kind.
    usual = own.get("ppo", {}).get("network")
    implied = "plain" if given["ppo"].keys() & {"net_arch", "share_weights"} else usual
    is_own = given["ppo"].get("network", implied) == usual and not given.get("init_from")
    return merged(sections(game) if callable(sections) else sections, own if is_own else {})


def share_left(selfplay: Mapping[str, Any]) -> float:
    """Of the games, once the opponents that the user named have theirs."""
    named = [
        share for key in ("bots", "partners") for share in dict(selfplay.get(key, {})).values()
    ]
    return float(min(1.0, max(0.0, 1 - selfplay.get("pool_share", 0) - sum(named))))


def _shape_of_start(game: Game, given: Mapping[str, Any]) -> Sections:
    """The network of `init_from` decides the run's, if it exists yet."""
    spec, ppo = given.get("init_from"), given.get("ppo", {})
    version = given.get("selfplay", {}).get("pretrained_version")
    is_spelt_out = {"network", "net_arch"} <= ppo.keys() and version is not None
    if not isinstance(spec, str) or is_spelt_out:
        return {}
    # "pretrained" is the newest version whose shape agrees with the keys that the user gave.
    newest_first = [*range(NEWEST_VERSION, -1, -1)]
    versions = newest_first if spec == "pretrained" else [NEWEST_VERSION]
    for each in [version] if version in newest_first else versions:
        with (
            suppress(ValueError),
            warnings.catch_warnings(action="ignore"),
        ):  # training reports both
            shape = shape_of(load_network(spec, game, each))
            if all(ppo.get(key, value) == value for key, value in shape.items()):
                return {"ppo": shape, "selfplay": {"pretrained_version": each}}
    return {}


def _with_sizes(values: Mapping[str, Any]) -> dict[str, Any]:
    """A short run takes smaller minibatches. Those, and wider layers, take a lower rate."""
    given = values["ppo"]  # by the user or by a layer of defaults
    ppo = PPO().model_dump(exclude={"network"}) | given
    steps = values.get("total_steps", Config.model_fields["total_steps"].default)
    if "batch_size" not in given:
        ppo["batch_size"] = max(size for least, size in BATCH_SIZES.items() if steps >= least)
    if "n_envs" not in given and ppo["batch_size"] >= PPO().batch_size:
        ppo["n_envs"] *= 2  # or a rollout would fill just two minibatches
    if "learning_rate" not in given:
        by_width = FULL_RATE_WIDTH / max(FULL_RATE_WIDTH, *ppo["net_arch"])
        by_rows = min(1, max(2, ppo["batch_size"]) / FULL_RATE_ROWS)
        rate = LEARNING_RATES[ppo["optimizer"]] * math.sqrt(by_width * by_rows)
        ppo["learning_rate"] = float(f"{rate:.2g}")
    return ppo
