"""Any of our games in PettingZoo's Parallel API."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from dice_envs.adapters import masked
from dice_envs.adapters.aec import DiceAECEnv
from dice_envs.errors import IllegalActionError
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.checks import check_flag
from dice_envs.runtime.core import PLAYING

ByAgent = dict[str, Any]
_MAPPINGS = (dict, Mapping)  # the first is much quicker to check


class DiceParallelEnv(ParallelEnv):
    """A game as a PettingZoo Parallel environment. `Game.parallel_env` makes one.

    Each step is one move, by the seat whose info has `is_turn`. The other seats' actions are
    ignored, and may be left out. Their masks allow only action 0, because a masked policy cannot
    sample from an empty mask. A seat's info has `forfeit` true once it has forfeited the game.

    A copy finishes the game in progress as the original would. The copy's first `reset` without a
    seed then starts a new random stream, so that the copies in SuperSuit's vector environments
    deal different games.

    Args:
        env: The AEC environment that plays the game.
        dict_observation: Whether an observation is `{"observation", "action_mask"}`. If not, it is
            the plain vector, and the mask is in the info.

    Raises:
        IllegalActionError: From `step`, which then changes nothing.
        RuntimeError: From a method that needs a game, before `reset`.
    """

    _forfeited: Sequence[str] = ()  # in the last step

    def __init__(self, env: DiceAECEnv, dict_observation: bool = True) -> None:
        self._env, self.game, self.render_mode = env, env.game, env.render_mode
        self.dict_observation = check_flag("dict_observation", dict_observation)
        self.metadata = env.metadata | {"is_parallelizable": True}
        self.possible_agents = env.possible_agents
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: masked.observation_space(env.game, dict_observation)
            for agent in env.possible_agents
        }
        self.action_spaces, self.state_space = env.action_spaces, env.state_space
        self._is_new_copy = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        # SuperSuit fills a vector environment with copies, which must not all deal the same games.
        self.__dict__.update(state, _is_new_copy=True)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """`options` sets up a position. Without a seed, a copy starts a stream of its own."""
        if seed is None and self._is_new_copy:
            seed = secrets.randbits(128)
        self._env.reset(seed, options)
        self.agents, self._is_new_copy = list(self.possible_agents), False
        observations, infos = self._observe()
        # SuperSuit lays these infos over those of the last step, which would hide its forfeit.
        for agent in self._forfeited if seed is None else ():
            infos[agent] = defaultdict(bool, infos[agent])
            del infos[agent]["forfeit"]
        self._forfeited = []
        return observations, infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        env = self._env
        if not self.agents:
            if actions == {} and hasattr(env, "agents"):  # SuperSuit's black_death ends a game so
                return {}, {}, {}, {}, {}
            raise RuntimeError("no game is in progress; call reset() before step()")
        if not isinstance(actions, _MAPPINGS) or env.agent_selection not in actions:
            raise IllegalActionError(
                f"{env.agent_selection} is to move, so step() takes a dict with its action, "
                f"not {actions!r:.200}"
            )
        env.step(actions[env.agent_selection])
        observations, infos = self._observe()
        rewards, terminations, truncations = env.rewards, env.terminations, env.truncations
        results = observations, rewards.copy(), terminations.copy(), truncations.copy(), infos
        if terminations[env.agent_selection] or truncations[env.agent_selection]:
            self._forfeited = [agent for agent, info in infos.items() if info["forfeit"]]
            while env.agents and any(env.last(observe=False)[2:4]):
                env.step(None)
            self.agents = list(env.agents)
        return results

    def state(self) -> Floats:
        """Every seat's observation, in the order of the seats."""
        return self._env.state()

    def view(self, agent: str | None = None) -> Any:
        """What a seat may know, as a frozen dataclass. By default, the one to move."""
        return self._env.view(agent)

    def action_name(self, action: int) -> str:
        """The name of an action id."""
        return self.game.action_name(action)

    def action_id(self, name: str) -> int:
        """The id of an action's name."""
        return self.game.action_id(name)

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()

    @cached_property
    def _idle_mask(self) -> Any:
        return (np.arange(self.game.num_actions) == 0).astype(np.int8)

    def _observe(self) -> tuple[ByAgent, ByAgent]:
        """Every info has the same keys, because TorchRL takes them from the first."""
        env, lone, observations, infos = self._env, self._env._lone, {}, {}
        lone.observe_all()
        mover = lone.to_move.item() if lone.status.item() == PLAYING else None
        for agent in self.agents:
            seat = env._numbers[agent]
            vector, mask = lone.seen[seat]
            vector, mask = vector.copy(), (mask if seat == mover else self._idle_mask).copy()
            infos[agent] = {"is_turn": seat == mover, "forfeit": "forfeit" in env.infos[agent]}
            if self.dict_observation:
                observations[agent] = {"observation": vector, "action_mask": mask}
            else:
                observations[agent], infos[agent]["action_mask"] = vector, mask
        return observations, infos
