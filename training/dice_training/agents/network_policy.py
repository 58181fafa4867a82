"""Any of our networks, as a policy of sb3-contrib's."""

from typing import Any, Self

import torch
from gymnasium.spaces import Discrete
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.distributions import (
    make_masked_proba_distribution as make_distribution,
)
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from dice_envs.runtime.imports import import_spec, is_import_spec
from dice_training.games.networks import new_network
from dice_training.migrations import current_policy_weights
from dice_training.networks.actor_critic import ActorCritic, by_action, masked_log_softmax
from dice_training.networks.kinds import Architecture
from dice_training.networks.own.module import module_type


class NetworkPolicy(MaskableActorCriticPolicy):
    """What one seat does and expects. Its methods take the game's own observations.

    A central critic gets zeros here, in place of the privileged observation. The keywords are
    those of `Architecture`, unless `actor_critic` gives a network that exists already.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        actor_critic: ActorCritic | None = None,
        **architecture: Any,
    ) -> None:
        super().__init__(observation_space, action_space, lr_schedule, [], nn.ReLU)
        if isinstance(architecture.get("network"), type):
            architecture["network"] = import_spec(architecture["network"])
        self.actor_critic = actor_critic or new_network(Architecture(**architecture))
        self.net_arch = self.actor_critic.architecture.net_arch
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)

    @classmethod
    def of(cls, network: ActorCritic) -> Self:
        game = network.architecture.game
        return cls(game.observation_space(), Discrete(game.num_actions), lambda _: 0.0, network)

    @property
    def policy_kwargs(self) -> dict[str, Any]:
        """These are pickled, so a user's module is given as its class, which pickle imports."""
        keywords = self.actor_critic.architecture._asdict()
        if is_import_spec(keywords["network"]):
            keywords["network"] = module_type(keywords["network"])
        return keywords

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
        inputs, masks, actions = self._encode(obs, action_masks)
        log_policy = masked_log_softmax(self.actor_critic.logits(inputs), masks)
        logits = by_action(log_policy, actions, self.actor_critic.architecture.game.num_actions)
        return make_distribution(self.action_space).proba_distribution(logits)

    def predict_values(self, obs: Any) -> Tensor:
        inputs = self._encode(obs, None)[0]
        privileged = inputs.new_zeros(len(inputs), self.actor_critic.privileged_size)
        return self.actor_critic.values(inputs, privileged)[:, None]

    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        return super().load_state_dict(current_policy_weights(state_dict), strict, assign)

    def _encode(self, observations: Tensor, masks: Any) -> tuple[Tensor, ...]:
        encoder, game = self.actor_critic.encoder, self.actor_critic.architecture.game
        shape = len(observations), game.num_actions
        legal = torch.ones(shape) if masks is None else torch.as_tensor(masks).reshape(shape)
        arrays = (
            part.detach().cpu().contiguous().numpy()
            for part in (observations.float(), legal.bool())
        )
        inputs, *rest = (torch.tensor(part, device=self.device) for part in encoder.encode(*arrays))
        # Where the inputs are the observations themselves, gradients can reach those.
        return observations.float() if encoder.is_plain else inputs, *rest

    def _build(self, lr_schedule: Any) -> None:
        """The parent's layers are not used."""

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        return spaces | {"lr_schedule": self._dummy_schedule} | self.policy_kwargs
