"""A user's module: making it, refusing one that cannot serve, and training it."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dice_envs.game import Game
from dice_envs.runtime.imports import find_stored
from dice_training.networks.actor_critic import ActorCritic, to_arrays, to_tensors
from dice_training.networks.encoder import Encoder
from dice_training.networks.kinds import Architecture
from dice_training.storage.checkpoints import Checkpoint

CONTRACT = "forward(observations) must return logits [n, actions] and values [n]"


def module_type(network: str) -> Any:
    found = find_stored(network, f"--import {network}")
    if not (inspect.isclass(found) and issubclass(found, nn.Module)):
        raise ValueError(f"{network} is not a subclass of torch.nn.Module")
    return found


def make_module(game: Game, network: str, arguments: Mapping[str, Any]) -> nn.Module:
    """Make it, and try it on real positions, which also gives lazy layers their shapes."""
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


@torch.no_grad()
def check_is_function(module: nn.Module, game: Game, network: str) -> None:
    """Refuse a module whose output for a row depends on anything but that row's observation.

    The rows of a batch are unrelated games, and the same row comes again in other batches.
    """
    games, random = game.batch(8, seed=0), np.random.default_rng(0)
    for _ in range(3):
        games.step(games.random_actions(random))
    first = torch.tensor(games.observations)
    games.step(games.random_actions(random))
    second = torch.tensor(games.observations)
    mixed = torch.where(torch.arange(len(first))[:, None] % 2 == 0, first, second)

    def outputs(trial: nn.Module, observations: Tensor) -> Tensor:
        torch.default_generator.manual_seed(0)  # noise is allowed, so each call gets the same
        return torch.column_stack(list(trial(observations.clone())))

    def differ(one: Tensor, other: Tensor) -> bool:
        return not torch.allclose(one, other, rtol=1e-4, atol=1e-6, equal_nan=True)

    with torch.random.fork_rng(devices=[]):
        trial = copy.deepcopy(module).cpu().eval()
        torch.default_generator.manual_seed(0)
        for weight in filter(torch.is_floating_point, trial.parameters()):
            weight.add_(0.05 * torch.randn_like(weight))  # a layer of zeros would hide any fault
        before, among_others, after = (outputs(trial, each) for each in (first, mixed, first))
    if differ(before, after):
        raise ValueError(
            f"{network} keeps state between calls: the same observations gave other outputs. "
            "Calls come from unrelated games, so forward must depend on its input alone"
        )
    if differ(before[::2], among_others[::2]):
        raise ValueError(
            f"{network} mixes the rows of a batch: a row's outputs changed with the other rows, "
            "which are unrelated games. A recurrent or attention layer needs batch_first=True"
        )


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


class OwnNetwork(ActorCritic):
    suits_bfloat16 = False  # only its author knows

    def __init__(self, architecture: Architecture, encoder: Encoder) -> None:
        super().__init__(architecture, encoder)
        self.module = make_module(
            architecture.game, architecture.network, architecture.network_kwargs
        )

    def forward(self, inputs: Tensor, privileged: Tensor | None = None) -> tuple[Tensor, Tensor]:
        # The module gets a copy, since it might write to the rollout's own record.
        logits, values = self.module(inputs.to(torch.float32, copy=True))
        return logits.float(), values.float()

    def logits(self, inputs: Tensor) -> Tensor:
        return self.forward(inputs)[0]

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        return self.forward(inputs)[1]

    def checkpoint(self) -> Checkpoint:
        game, name, _, arguments, *_ = self.architecture
        return Checkpoint(game, name, to_arrays(self.module.state_dict()), None, arguments)

    def load_checkpoint(self, checkpoint: Checkpoint) -> None:
        load_weights(self.module, checkpoint.actor, self.architecture.network)

    def prepare_to_train(self) -> None:
        check_is_function(self.module, self.architecture.game, self.architecture.network)
