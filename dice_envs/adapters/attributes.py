"""The attributes through which an environment's opponents are read, assigned and recorded."""

import dataclasses
import sys
from typing import Any

import gymnasium

from dice_envs.adapters.lineups import holds_model
from dice_envs.adapters.opponents import OpposedGames

_MARK = "has_dice_opponents"


class HasOpponents:
    """A base for the one-learner environments."""

    _games: OpposedGames
    has_dice_opponents = True  # which a vector environment can ask of a game in another process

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
    """`opponents` on Gymnasium's wrappers and vector environments, which pass it on to ours.

    The `set_attr` of `DummyVecEnv` and `SubprocVecEnv` assigns to the outermost wrapper, where the
    value would have no effect. Around any other environment, and in a wrapper that assigns to
    `self.opponents` itself, this is an ordinary attribute.
    """

    def __get__(self, outer: Any, owner: type) -> Any:
        if outer is not None and "opponents" in vars(outer):
            return vars(outer)["opponents"]
        if outer is not None and _holds_ours(outer):
            return outer.env.opponents if hasattr(outer, "env") else outer.get_attr("opponents")[0]
        raise AttributeError(f"{owner.__name__!r} object has no attribute 'opponents'")

    def __set__(self, outer: Any, opponents: Any) -> None:
        if _is_its_own(outer) or not _holds_ours(outer):
            vars(outer)["opponents"] = opponents
        elif hasattr(outer, "env"):
            outer.env.opponents = opponents
        else:
            outer.set_attr("opponents", [opponents] * outer.num_envs)

    def __delete__(self, outer: Any) -> None:
        if "opponents" not in vars(outer):
            raise AttributeError("opponents")
        del vars(outer)["opponents"]


def pass_opponents_through_wrappers() -> None:
    """Stable-Baselines3 takes seconds to import, so this covers it only once it is loaded."""
    for base in (gymnasium.Wrapper, gymnasium.vector.VectorEnv):
        base.opponents = OpponentsThroughWrappers()  # type: ignore[union-attr]
    if vec_env := getattr(sys.modules.get("stable_baselines3.common.vec_env"), "VecEnv", None):
        # A descriptor would send the `__getattr__` of its wrappers round in circles.
        vec_env.__setattr__ = _set_on_vec_env


def _set_on_vec_env(env: Any, name: str, value: Any) -> None:
    is_outer = name == "opponents" and not isinstance(env, HasOpponents)
    if is_outer and not _is_its_own(env) and env.has_attr(_MARK):
        env.set_attr(name, value)
    else:
        object.__setattr__(env, name, value)


def _is_its_own(outer: Any) -> bool:
    """Whether the assignment in progress is to an attribute of the wrapper's own."""
    caller = sys._getframe(2)
    by_itself = caller.f_locals.get("self") is outer and caller.f_code.co_name != "set_wrapper_attr"
    return by_itself or "opponents" in vars(outer)


def _holds_ours(outer: Any) -> bool:
    """A vector environment has the metadata of its games, even if they are in other processes."""
    inner = getattr(outer, "unwrapped", None)
    return isinstance(inner, HasOpponents) or _MARK in getattr(inner, "metadata", ())
