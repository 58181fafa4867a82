"""Stable-Baselines3 models that are in memory, as agents.

Such an agent plays the model's current weights. A copy or a pickle of it keeps
the weights of that moment, and leaves out the model, whose environment and logger may not pickle.
"""

import copy
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from dice_envs.agents import Agent, Bot, as_agent
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.agents.network_policy import NetworkPolicy
from dice_training.agents.other_tables import fit_to_table, moved
from dice_training.agents.sb3_loader import _UnpickledAgent, game_seen_by

_STATISTICS = ("obs_rms", "epsilon", "clip_obs")


def live_agent(model: Any, game: Game) -> Agent:
    if hasattr(model, "learner") and hasattr(model, "agent"):
        return SelfPlayAgent(model, game)
    try:
        return as_agent(ModelAgent(model, game_seen_by(model.observation_space.shape, game)), game)
    except ValueError as error:
        raise ValueError(f"this {type(model).__name__} model cannot play: {error}") from error


class ModelAgent(_UnpickledAgent):
    """Plays as the model's zip would, and scales observations as its `VecNormalize` does."""

    _defined_by = ("_weights", "_statistics")

    def __init__(self, model: Any, game: Game) -> None:
        self.game, self.name, self._policy = game, type(model).__name__, model.policy
        sizes = model.observation_space.shape, getattr(model.action_space, "n", 0)
        if sizes != ((game.observation_size,), game.num_actions):
            raise ValueError("it was made for another game or other options")
        normalizer, self._policy_kwargs = model.get_vec_normalize_env(), model.policy_kwargs
        self._normalizer = normalizer if normalizer is not None and normalizer.norm_obs else None
        is_on_policy = not hasattr(model, "replay_buffer")
        if normalizer is None and is_on_policy and model._last_original_obs is not None:
            raise ValueError(
                "it was trained under VecNormalize, and would misread raw observations. "
                "Load it with that environment"
            )
        position = game.batch(1, seed=0)
        try:
            self.probabilities(position.observations, position.action_masks)
        except Exception as error:
            raise ValueError(
                "only actor-critic policies without memory, DQN's and QR-DQN's can "
                f"({type(error).__name__}: {error}). Wrap this one in an agent of your own"
            ) from error

    @torch.no_grad()
    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        policy, was_training = self._policy, self._policy.training
        if (normalizer := self._normalizer) is not None:
            spread = np.sqrt(normalizer.obs_rms.var + normalizer.epsilon)
            scaled, limit = (observations - normalizer.obs_rms.mean) / spread, normalizer.clip_obs
            observations = scaled.clip(-limit, limit).astype(np.float32)
        if was_training:  # dropout and batch norm must not act on an opponent's moves
            policy.set_training_mode(False)
        try:
            if isinstance(policy, NetworkPolicy):  # it chooses its candidate moves by the mask
                inputs = torch.as_tensor(observations, device=policy.device)
                chosen: Any = policy.get_distribution(inputs, masks).distribution
                weights[:] = chosen.probs.cpu().numpy() * masks
            else:
                super().action_probabilities(observations, masks, weights)
        finally:
            if was_training:
                policy.set_training_mode(True)

    @property
    def _statistics(self) -> dict[str, Any]:
        return {key: getattr(self._normalizer, key, None) for key in _STATISTICS}

    def __getstate__(self) -> dict[str, Any]:
        """The weights go as arrays, since multiprocessing would put tensors in shared memory."""
        policy, normalizer = self._policy, self._normalizer
        weights = {key: each.cpu().numpy().copy() for key, each in policy.state_dict().items()}
        if normalizer is not None:  # a VecNormalize that has been unpickled cannot be pickled again
            normalizer = SimpleNamespace(**self._statistics)
        spaces = policy.observation_space, policy.action_space
        return vars(self) | {"_policy": (type(policy), spaces, weights), "_normalizer": normalizer}

    def __setstate__(self, state: dict[str, Any]) -> None:
        policy_type, spaces, weights = state["_policy"]
        with torch.random.fork_rng(devices=[]):
            policy = policy_type(*spaces, lambda _: 0.0, **state["_policy_kwargs"])
        policy.load_state_dict({key: torch.from_numpy(each) for key, each in weights.items()})
        policy.set_training_mode(False)
        vars(self).update(state, _policy=policy)

    def _scores(self, observations: torch.Tensor) -> Any:
        return super()._scores(observations.to(self._policy.device)).cpu()


class SelfPlayAgent(Bot):
    """Plays as `SelfPlayPPO.agent()` does at each moment."""

    _defined_by = ("_current",)

    def __init__(self, model: Any, game: Game) -> None:
        super().__init__(game)
        self.name, self._model = type(model).__name__, model
        fit_to_table(model.agent(self.name), game)

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        weights[:] = self._current.probabilities(observations, masks)

    def __reduce__(self) -> tuple[Any, ...]:
        return copy.copy, (self._current,)

    @property
    def _current(self) -> Any:
        agent = self._model.agent(self.name)
        return moved(agent, self.game) or as_agent(agent, self.game)
