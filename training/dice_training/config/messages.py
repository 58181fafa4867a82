"""Saying what is wrong with a key, and what to write in its place."""

from typing import Any

from dice_envs.registry import registered_games
from dice_envs.runtime.checks import hint
from dice_training.config.schema import PPO, Config, Evaluation, SelfPlay, Variant

_OWN_OBSERVATIONS = "observations already lie within ±1"
# What people paste from rl-baselines3-zoo and Stable-Baselines3, where our key is not the same.
_ZOO = {
    "n_timesteps": "use total_steps",
    "total_timesteps": "use total_steps",
    "policy": "use ppo.network",
    "policy_kwargs": "use ppo.net_arch, or ppo.network with ppo.network_kwargs",
    "activation_fn": "our networks use ReLU; see ppo.network",
    "env_kwargs": "use env",
    "eval_freq": "use evaluation.every",
    "n_eval_episodes": "use evaluation.games",
    "save_freq": "use checkpoint_every, in seconds",
    "normalize": f"remove it: {_OWN_OBSERVATIONS}",
    "normalize_kwargs": f"remove it: {_OWN_OBSERVATIONS}",
    "frame_stack": "remove it: if the game has them, env.history and env.memory show the past",
    "env_wrapper": "remove it: self-play takes no wrappers; see env, or shape_rewards",
    "vec_env_wrapper": "remove it: self-play takes no wrappers; see env, or shape_rewards",
    "use_sde": "remove it: that is for continuous actions",
    "sde_sample_freq": "remove it: that is for continuous actions",
    "callback": "pass it from Python, as train(config, out, callback=…)",
    "sweep": "this file is for dice sweep",
    # Keys that earlier releases had.
    "survival_pay": "it is gone; change the rewards in SelfPlayPPO.shape_rewards",
    "table_sizes": "it is gone; use selfplay.variants",
    "off_path_teacher": "it is gone; use selfplay.population",
}
_DECAYS = {"learning_rate": "final_lr_fraction", "ent_coef": "final_ent_fraction"}
_SECTIONS: dict[str, Any] = {
    "": Config,
    "ppo.": PPO,
    "selfplay.": SelfPlay,
    "evaluation.": Evaluation,
}
_WANTED = {
    "int_type": "should be a whole number",
    "model_type": "should be a section of keys and values",
    "string_pattern_mismatch": "should be auto, cpu, mps, cuda or cuda:N",
}


def explain(error: Any) -> str:
    """For one of pydantic's errors."""
    key, name, value = ".".join(map(str, error["loc"])), error["loc"][-1], error["input"]
    if error["type"] == "missing":
        return f"the key {key!r} is missing; choose one of {', '.join(registered_games())}"
    if error["type"] == "extra_forbidden":
        return f"unknown key {key!r}{_instead_of(key, name, value)}"
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}"
    if schedule := _schedule(name, value):
        return f"{key} is not a number ({schedule})"
    wanted = _WANTED.get(error["type"], error["msg"].removeprefix("Input "))
    return f"{key} {wanted}, not {value!r:.80}"


def full_key(name: str) -> str | None:
    """The config key or game option of this name, with its section."""
    keys = [prefix + key for prefix, section in _SECTIONS.items() for key in section.model_fields]
    keys += [f"env.{key}" for game in registered_games().values() for key in game().option_values()]
    return next((key for key in keys if name in (key, key.partition(".")[2])), None)


def _instead_of(key: str, name: str, value: Any) -> str:
    if key.startswith("selfplay.variants."):
        return f" (a variant has {', '.join(Variant.model_fields)}; a game's options go under env)"
    homes = [prefix + name for prefix, section in _SECTIONS.items() if name in section.model_fields]
    if advice := _schedule(name, value) or _ZOO.get(name) or (homes and f"use {homes[0]}"):
        return f" ({advice})"
    if isinstance(value, dict) and value.keys() & {"n_timesteps", "policy"}:
        return (
            " (name the game under 'game'; n_timesteps is total_steps, and the rest go under ppo)"
        )
    known = _SECTIONS[key.removesuffix(name)].model_fields
    return hint(name, known) or f" (use {', '.join(known)})"


def _schedule(name: Any, value: Any) -> str:
    """The zoo writes a value that falls linearly to 0 as lin_3e-4."""
    if not (isinstance(value, str) and value.startswith("lin_")):
        return ""
    constant = f"use ppo.{name}: {value.removeprefix('lin_')}"
    return (
        f"{constant}, with ppo.{_DECAYS[name]}: 0" if name in _DECAYS else f"{constant}, a constant"
    )
