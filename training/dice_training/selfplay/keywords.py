"""`MaskablePPO`'s constructor keywords, as changes to a config."""

from typing import Any

from dice_envs.runtime.checks import hint, is_list
from dice_envs.runtime.imports import is_import_spec
from dice_training.config import Config
from dice_training.config.loading import with_changes

PASSED_ON = ("verbose", "tensorboard_log", "stats_window_size")
SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf")  # which may be functions of progress
PPO_KEYS = (
    *(*SCHEDULES, "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef"),
    *("normalize_advantage", "vf_coef", "max_grad_norm", "target_kl"),
)
REFUSED = {
    "policy": "name a network in the config, as ppo.network",
    "env": "the games come from the config's game and env",
    "rollout_buffer_class": "each seat keeps its own trajectory; override loss or shape_rewards",
    "rollout_buffer_kwargs": "each seat keeps its own trajectory; override loss or shape_rewards",
    "_init_setup_model": "the model is always set up",
}


def with_keywords(config: Config, keywords: dict[str, Any]) -> tuple[Config, dict[str, Any]]:
    """The config with these keywords, and the values among them that follow no schedule of its."""
    changes: dict[str, Any] = {}
    ppo: dict[str, Any] = {}
    fixed = {}
    for key, value in keywords.items():
        if key in SCHEDULES and callable(value):
            fixed[key] = value
        elif key in PPO_KEYS:
            ppo[key] = value
            fixed |= {key: value} if key in ("learning_rate", "ent_coef") else {}
        elif key == "policy_kwargs":
            ppo |= _network_keys(config, value or {})
        elif key in ("seed", "device") and value is not None:
            changes[key] = str(value) if key == "device" else value
        elif key in REFUSED and value is not None and value is not True:
            raise ValueError(f"SelfPlayPPO takes no {key}: {REFUSED[key]}")
        elif key not in (*PASSED_ON, *REFUSED, "seed", "device"):
            known = (*PASSED_ON, *PPO_KEYS, "policy_kwargs", "seed", "device")
            raise TypeError(f"SelfPlayPPO has no keyword {key!r}{hint(key, known)}")
    if changes or ppo:
        config = with_changes(config, changes | {"ppo": ppo})
    return config, fixed


def _network_keys(config: Config, policy_kwargs: dict[str, Any]) -> dict[str, Any]:
    if is_import_spec(config.ppo.network):
        return {"network_kwargs": config.ppo.network_kwargs | policy_kwargs}
    widths = policy_kwargs.get("net_arch", [])
    if policy_kwargs.keys() - {"net_arch"} or not is_list(widths):
        raise ValueError(
            "policy_kwargs takes only net_arch, as one list for the actor and the critic; for any "
            "other network, give your own torch.nn.Module as ppo.network"
        )
    return {"net_arch": list(widths)} if policy_kwargs else {}
