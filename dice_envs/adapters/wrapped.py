"""Environments as users hand them over, inside wrappers that must be honoured or refused."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from pettingzoo import AECEnv

from dice_envs.adapters.aec import DiceAECEnv
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.text.wording import listed, seat_name

# The stock wrappers that only check or count. Legal play goes the same way without them.
_INERT = {
    "pettingzoo": {
        *("BaseWrapper", "OrderEnforcingWrapper", "AssertOutOfBoundsWrapper"),
        *("TerminateIllegalWrapper", "CaptureStdoutWrapper"),
    },
    "gymnasium": {"Wrapper", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"},
    "stable_baselines3": {"Monitor", "VecMonitor", "VecCheckNan"},
}


def wrappers_of(env: Any) -> list[Any]:
    """Those that may change the game, the outermost first. A subclass of ours counts as one."""
    layers = []
    while getattr(env, "unwrapped", env) is not env:
        layers.append(env)
        env = getattr(env, "venv", None) or getattr(env, "env", env.unwrapped)
    layers += [env] * (isinstance(env, DiceAECEnv) and type(env) is not DiceAECEnv)
    return [each for each in layers if type(each).__name__ not in _INERT.get(_library(each), ())]


def refuse_wrappers(env: Any, because: str) -> None:
    if wrappers := wrappers_of(env):
        raise _refusal(wrappers, because)


class WrappedTable:
    """What a seat sees and may do, as the wrappers have it. `env` is of one game."""

    def __init__(self, env: Any) -> None:
        self.env, self._bare = env, env.unwrapped
        if isinstance(env, AECEnv):
            spaces = [env.action_space(agent) for agent in self._bare.possible_agents]
            if spaces != list(self._bare.action_spaces.values()):
                raise _refusal(wrappers_of(env), "the actions are no longer the game's own")
        elif hidden := [each for each in wrappers_of(env) if _may_hide_its_rules(each)]:
            raise _refusal(
                hidden,
                "the legal moves are read from action_masks(), which a wrapper that changes them "
                "must define, and actions must keep their ids",
            )

    def view(self, seat: int | None = None) -> Any:
        """By default, that of the seat to move or of the learner."""
        view = self._method("view")
        return view() if seat is None else view(seat_name(seat))

    def mask(self) -> Bools:
        mask = self._own_mask()
        return self.observe()[1] if isinstance(self.env, AECEnv) and mask.any() else mask

    def observe(self) -> tuple[Floats, Bools]:
        """For the seat to move, in PettingZoo. A move is legal if every kind of mask allows it."""
        mask = self._own_mask()
        seen, *_, info = self.env.last()
        for source in (seen, info):
            if isinstance(source, Mapping) and "action_mask" in source:
                mask = mask & np.asarray(source["action_mask"], np.bool_)
        return np.asarray(seen["observation"] if isinstance(seen, Mapping) else seen), mask

    def _own_mask(self) -> Bools:
        mask: Bools = self._bare.action_masks()
        return mask & np.asarray(self._method("action_masks")(), np.bool_)

    def _method(self, name: str) -> Any:
        """The outermost definition. Gymnasium's wrappers do not pass attributes on."""
        for owner in (*wrappers_of(self.env), self._bare):
            if hasattr(owner, name):
                return getattr(owner, name)
        raise ValueError(f"expected an environment of one game, not {self.env!r}")


def _may_hide_its_rules(wrapper: Any) -> bool:
    """A Gymnasium wrapper could change moves or masks in `step`, where only its caller sees it."""
    if isinstance(wrapper, gymnasium.ActionWrapper):
        return True
    if hasattr(type(wrapper), "action_masks") or _library(wrapper) in _INERT:
        return False
    return _library(wrapper.step) not in _INERT or _library(wrapper.reset) not in _INERT


def _library(value: Any) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _refusal(wrappers: list[Any], because: str) -> ValueError:
    names = listed(type(wrapper).__name__ for wrapper in wrappers)
    return ValueError(
        f"cannot honour the wrapper {names}: {because}. For the bare game, pass env.unwrapped.game"
    )
