"""Making a user's module, and refusing one that cannot serve."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from dice_envs.game import Game
from dice_envs.runtime.imports import find_stored
from dice_training.networks.policy import to_tensors

CONTRACT = "forward(observations) must return logits [n, actions] and values [n]"


def module_type(network: str) -> Any:
    found = find_stored(network, f"--import {network}")
    if not (inspect.isclass(found) and issubclass(found, nn.Module)):
        raise ValueError(f"{network} is not a subclass of torch.nn.Module")
    return found


def make_module(game: Game, network: str, arguments: Mapping[str, Any]) -> nn.Module:
    """It has been tried on real positions, which also gives lazy layers their shapes."""
    make, games = module_type(network), game.batch(5, seed=0)
    try:
        module: nn.Module = make(game, **arguments)
        with torch.no_grad():
            outputs = module.eval()(torch.from_numpy(games.observations))
    except Exception as error:
        raise ValueError(
            f"{network}(game, **network_kwargs) failed: {type(error).__name__}: {error}"
        ) from error
    wanted = [[len(games), game.num_actions], [len(games)]]
    if (found := _shapes(outputs)) != wanted:
        raise ValueError(f"{network}: {CONTRACT}, here {wanted}, not {found}")
    if not all(output.is_floating_point() and output.isfinite().all() for output in outputs):
        raise ValueError(f"{network} returns values that are not finite numbers")
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise ValueError(f"{network} has no parameters to train; keep its layers as attributes")
    return module


def load_weights(module: nn.Module, weights: Mapping[str, Any], network: str) -> None:
    try:
        module.load_state_dict(to_tensors(weights))
    except RuntimeError as error:
        raise ValueError(
            f"the weights do not fit {network} as it is defined now: {error}"
        ) from error


def _shapes(outputs: Any) -> Any:
    if isinstance(outputs, tuple | list):
        return [_shapes(output) for output in outputs]
    return list(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
