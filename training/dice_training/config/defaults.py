"""The defaults that depend on the game, or on what else a config says."""

import math
from collections.abc import Mapping
from typing import Any

from dice_envs.game import Game
from dice_envs.runtime.imports import is_import_spec
from dice_training.config.schema import PPO, WHEN_ABSENT, Config
from dice_training.games.registry import record_of

Sections = dict[str, dict[str, Any]]

LEARNING_RATES = {"soap": PPO().learning_rate, "adam": 0.005}
FULL_RATE_WIDTH, FULL_RATE_ROWS = 64, 4096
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


def section_defaults(game_type: type[Game], values: Mapping[str, Any], is_stored: bool) -> Sections:
    """Those that differ from the schema's."""
    layers: list[Mapping[str, Mapping[str, Any]]] = [
        {"evaluation": {"against": [game_type.default_bot]}},
        record_of(game_type).config_defaults,
    ]
    network = values["ppo"].get("network") if isinstance(values.get("ppo"), Mapping) else None
    if isinstance(network, type) or is_import_spec(network):
        layers.append(OWN_NETWORK)
    if isinstance(values.get("env"), Mapping) and values["env"].get("reward") == "rank":
        layers.append({"selfplay": {"by_round": False, "shaping": 0.0}})
    if is_stored:
        layers.append(WHEN_ABSENT)
    sections: Sections = {}
    for layer in layers:
        for name, keys in layer.items():
            sections[name] = {**sections.get(name, {}), **keys}
    return sections


def with_suitable_steps(config: Config) -> Config:
    """A short run takes smaller minibatches. Those, and wider layers, take a lower rate."""
    ppo, given = config.ppo, config.ppo.model_fields_set
    if "batch_size" not in given:
        rows = max(size for steps, size in BATCH_SIZES.items() if config.total_steps >= steps)
        ppo = ppo.model_copy(update={"batch_size": rows})
    if "n_envs" not in given and ppo.batch_size >= PPO().batch_size:
        # Or a rollout would fill just two minibatches.
        ppo = ppo.model_copy(update={"n_envs": 2 * ppo.n_envs})
    if "learning_rate" not in given:
        by_width = min(1, FULL_RATE_WIDTH / max(ppo.net_arch))
        by_rows = min(1, ppo.batch_size / FULL_RATE_ROWS)
        rate = LEARNING_RATES[ppo.optimizer] * math.sqrt(by_width * by_rows)
        ppo = ppo.model_copy(update={"learning_rate": float(f"{rate:.2g}")})
    return config.model_copy(update={"ppo": ppo})
