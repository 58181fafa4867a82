"""A network's torch form, as a policy of sb3-contrib's."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Discrete
from sb3_contrib.common.maskable.distributions import (
    MaskableDistribution,
    make_masked_proba_distribution,
)
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn
from torch.nn import functional

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.imports import import_spec
from dice_training.networks.registry import kind_of
from dice_training.storage.checkpoints import Checkpoint

ILLEGAL = -1e9

Actor = Callable[[Tensor], Tensor]  # the encoder's inputs -> logits [n, moves]
Critic = Callable[[Tensor, Tensor | None], Tensor]  # and the privileged ones -> values [n, 1]


class SeatPolicy(MaskableActorCriticPolicy):
    """What one seat does and expects. Its sb3-contrib methods take the game's own observations.

    In training the critic may also get the privileged observation. Here that is all zeros.
    """

    is_joint: ClassVar[bool] = False  # whether `both` is quicker than the actor and then the critic

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        *,
        game: Game,
        network: str | type[nn.Module],
        net_arch: list[int],
        network_kwargs: Mapping[str, Any] = {},
        central_critic: bool = True,
        share_weights: bool = True,
    ) -> None:
        network = network if isinstance(network, str) else import_spec(network)
        self.settings: dict[str, Any] = {
            "game": game,
            "network": network,
            "net_arch": net_arch,
            "network_kwargs": dict(network_kwargs),
            "central_critic": central_critic,
            "share_weights": share_weights,
        }
        self.game, self.network, self.widths = game, network, net_arch
        self.encoder = kind_of(network).encoder(game)
        self.privileged_size = self.encoder.privileged_size * central_critic
        super().__init__(observation_space, action_space, lr_schedule, net_arch, nn.ReLU)

    # What each kind of network defines

    def build(self, lr_schedule: Any) -> None:
        raise NotImplementedError

    def actor(self, dtype: torch.dtype = torch.float32) -> Any:
        """An `Actor` with the weights as they stand, which computes in `dtype`."""
        raise NotImplementedError

    def critic(self, dtype: torch.dtype = torch.float32) -> Any:
        """A `Critic`, likewise."""
        raise NotImplementedError

    def both(self, inputs: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Logits and values from one pass, if `is_joint`."""
        raise NotImplementedError

    @property
    def has_kernels(self) -> bool:
        """Whether `by_kernels` makes its networks faster."""
        return False

    def by_kernels(self, network: Any) -> Any:
        """The quickest form of an `actor()` or a `critic()`, on a CPU in float32."""
        return network

    def start_from(self, actor: Any, critic: Any) -> None:
        raise NotImplementedError

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.game, self.network, self.actor().layers(), self.critic().layers())

    def portable_settings(self) -> dict[str, Any]:
        """For a pickle, which its reader has chosen to trust."""
        return self.settings

    def in_graph(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The probabilities of the game's actions, by torch's operations alone, for export."""
        raise NotImplementedError

    # sb3-contrib's interface

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution = self.get_distribution(obs, action_masks)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, self.predict_values(obs), distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution = self.get_distribution(obs, action_masks)
        return self.predict_values(obs), distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        inputs, moves, actions = self._encode(obs, action_masks)
        logs = spread(log_policy(self.actor()(inputs), moves), actions, self.game.num_actions)
        return make_masked_proba_distribution(self.action_space).proba_distribution(logs)

    def predict_values(self, obs: Any) -> Tensor:
        inputs = self._encode(obs, None)[0]
        values: Tensor = self.critic()(inputs, inputs.new_zeros(len(inputs), self.privileged_size))
        return values

    def _encode(self, observations: Tensor, masks: Any) -> tuple[Tensor, ...]:
        shape = len(observations), self.game.num_actions
        legal = torch.ones(shape) if masks is None else torch.as_tensor(masks).reshape(shape)
        arrays = (
            part.detach().cpu().contiguous().numpy()
            for part in (observations.float(), legal.bool())
        )
        inputs, *rest = (
            torch.tensor(part, device=self.device) for part in self.encoder.encode(*arrays)
        )
        # Where the inputs are the observations themselves, gradients can reach those.
        return observations.float() if self.encoder.is_plain else inputs, *rest

    def _build(self, lr_schedule: Any) -> None:
        self.build(lr_schedule)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        return spaces | {"lr_schedule": self._dummy_schedule} | self.portable_settings()


def new_policy(game: Game, network: str, seed: int = 0, **settings: Any) -> SeatPolicy:
    """The seed decides the weights, and torch's global generator is left as it was."""
    spaces = game.observation_space(), Discrete(game.num_actions)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        policy: SeatPolicy = kind_of(network).policy_type()(
            *spaces, lambda _: 0.0, game=game, network=network, **settings
        )
    return policy


def policy_of(checkpoint: Checkpoint, widths: list[int]) -> SeatPolicy:
    """A trained network's torch form, for play."""
    game, network, actor, critic, arguments = checkpoint
    policy = new_policy(
        game, network, net_arch=widths, network_kwargs=arguments, share_weights=False
    )
    policy.start_from(actor, critic)
    return policy.eval()


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities of all moves. Adding a penalty is quicker than `masked_fill`."""
    illegal = (~masks).view(torch.uint8).float()
    return functional.log_softmax(logits.add(illegal, alpha=ILLEGAL), dim=1)


def spread(log_moves: Tensor, actions: Tensor, num_actions: int) -> Tensor:
    """From an encoder's moves to the game's actions that they stand for."""
    nothing = log_moves.new_full((len(log_moves), num_actions), ILLEGAL)
    return nothing.scatter_reduce(1, actions.long(), log_moves, "amax")


def to_array(tensor: Tensor) -> Floats:
    return np.array(tensor.detach().cpu().numpy())


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: to_array(tensor) for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, Floats]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
