"""The user's algorithm and network, as a config names them."""

from typing import Any

from dice_envs.runtime.imports import find_stored, is_import_spec
from dice_training.config import Config
from dice_training.games.networks import new_network


def checked_algorithm(algorithm: Any) -> Any:
    from dice_training.selfplay.ppo import SelfPlayPPO

    if not (isinstance(algorithm, type) and issubclass(algorithm, SelfPlayPPO)):
        raise ValueError(f"algorithm must be a subclass of SelfPlayPPO, not {algorithm!r}")
    return algorithm


def algorithm_of(config: Config) -> Any:
    spec = config.algorithm
    return checked_algorithm(find_stored(spec, f"--import {spec}")) if spec else None


def check_own_code(config: Config) -> None:
    """Refuse an algorithm or a network of the user's that cannot be used."""
    algorithm_of(config)
    if is_import_spec(config.ppo.network):
        new_network(config.architecture()).prepare_to_train()
