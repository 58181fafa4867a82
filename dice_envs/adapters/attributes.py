"""The attributes through which an environment's opponents are read, assigned and recorded."""

import dataclasses
import sys
from typing import Any

import gymnasium

from dice_envs.adapters.lineups import holds_model
from dice_envs.adapters.opponents import OpposedGames


class HasOpponents:
    """A base for the one-learner environments."""

    _games: OpposedGames

    @property
    def opponents(self) -> Any:
        """Assign others to face them from the next game. Of several games, it reads the first."""
        return self._games.opponents_of(0)

    @opponents.setter
    def opponents(self, opponents: Any) -> None:
        self._games.assign(dict.fromkeys(range(len(self._games.seats)), opponents))


class SpecWithoutModels:
    """The `spec` of a Gymnasium environment, with an agent in place of each model.

    `gymnasium.make` keeps its keywords in the spec, which wrappers copy and pickles include. A
    model that has trained can be neither copied nor pickled.
    """

    def __get__(self, env: Any, owner: type) -> Any:
        return None if env is None else vars(env).get("spec")

    def __set__(self, env: Any, spec: Any) -> None:
        if spec is not None and holds_model(spec.kwargs.get("opponents")):
            spec = dataclasses.replace(spec, kwargs=spec.kwargs | {"opponents": env.opponents})
        vars(env)["spec"] = spec


class OpponentsThroughWrappers:
    """`opponents` on Gymnasium's `Wrapper`, which passes it on to an environment of ours.

    The `set_attr` of `DummyVecEnv` and `SubprocVecEnv` assigns to the outermost wrapper, where the
    value would have no effect. Around any other environment, and in a wrapper that assigns to
    `self.opponents` itself, this is an ordinary attribute.
    """

    def __get__(self, wrapper: Any, owner: type) -> Any:
        if wrapper is not None and "opponents" in vars(wrapper):
            return vars(wrapper)["opponents"]
        if wrapper is not None and _wraps_ours(wrapper):
            return wrapper.env.opponents
        raise AttributeError(f"{owner.__name__!r} object has no attribute 'opponents'")

    def __set__(self, wrapper: Any, opponents: Any) -> None:
        caller = sys._getframe(1)
        is_own = "opponents" in vars(wrapper) or (
            caller.f_locals.get("self") is wrapper and caller.f_code.co_name != "set_wrapper_attr"
        )
        if is_own or not _wraps_ours(wrapper):
            vars(wrapper)["opponents"] = opponents
        else:
            wrapper.env.opponents = opponents

    def __delete__(self, wrapper: Any) -> None:
        if "opponents" not in vars(wrapper):
            raise AttributeError("opponents")
        del vars(wrapper)["opponents"]

    def install(self) -> None:
        gymnasium.Wrapper.opponents = self  # type: ignore[attr-defined]


def _wraps_ours(wrapper: Any) -> bool:
    return isinstance(getattr(wrapper, "unwrapped", None), HasOpponents)
