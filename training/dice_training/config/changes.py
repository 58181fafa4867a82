"""Making one config from another, and saying how two differ. A config itself never changes."""

from collections.abc import Mapping, Sequence
from typing import Any

from dice_envs.runtime.checks import hint, is_list
from dice_envs.runtime.imports import is_import_spec
from dice_training.agents.loading import shape_of
from dice_training.config.defaults import merged, share_left
from dice_training.config.loading import resolve
from dice_training.config.schema import Config
from dice_training.networks.agent import LearnedAgent

# Of `MaskablePPO`'s keywords:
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


def given_values(config: Config) -> dict[str, Any]:
    """The config as its author wrote it, without the defaults that were filled in."""
    values = config.model_dump()
    for section, defaults in config._defaults.items():
        holder = values.get(section, values)
        for key, default in defaults.items():
            if holder[key] == default:  # or else `model_copy` has changed it
                del holder[key]
    return values


def with_changes(config: Config, changes: Mapping[str, Any]) -> Config:
    """The config that its author would have got by writing these values too."""
    return resolve(merged(given_values(config), changes), lambda key: False)


def fitted_to(config: Config, start: LearnedAgent) -> Config:
    """The config, with the agent's shape where its author left that out.

    Raises `ValueError` unless training can then start from that agent.
    """
    shape, given = shape_of(start), given_values(config)["ppo"]
    changes = {key: value for key, value in shape.items() if key not in given}
    if any(getattr(config.ppo, key) != value for key, value in changes.items()):
        config = with_changes(config, {"ppo": changes})
    start.check_shape(config.ppo.net_arch, config.ppo.network)
    if (arguments := shape["network_kwargs"]) != config.ppo.network_kwargs:
        raise ValueError(f"{start.name} was made with ppo.network_kwargs {arguments}")
    return config


def with_begun_defaults(config: Config, trained: Config) -> Config:
    """For resuming: where the config's author left a key out, it has the value that the run had."""
    # Partners name files, which only the caller may choose.
    given = merged({"selfplay": {"partners": None}}, given_values(config))
    kept = {
        name: getattr(config, name).model_copy(
            update={key: value for key, value in getattr(trained, name) if key not in given[name]}
        )
        for name in ("ppo", "selfplay")
    }
    variants, begun = kept["selfplay"].variants, trained.selfplay.variants
    if len(variants) == len(begun):
        variants = [
            old.model_copy(update=new.model_dump(exclude_none=True))
            for new, old in zip(variants, begun, strict=True)
        ]
        kept["selfplay"] = kept["selfplay"].model_copy(update={"variants": variants})
    length = {} if "total_steps" in given else {"total_steps": trained.total_steps}
    return config.model_copy(update=kept | length)


def with_room_for(shares: Sequence[float], config: Config) -> Config:
    """A population that the user did not ask for takes its share only of the other games."""
    if not shares or "population" in given_values(config)["selfplay"]:
        return config
    settings = config.selfplay
    left = share_left(dict(settings))
    part = max(0.0, 1 - sum(shares) / left) if left > 0 else 0.0
    return with_changes(config, {"selfplay": {"population": part * settings.population}})


def with_keywords(config: Config, keywords: dict[str, Any]) -> tuple[Config, dict[str, Any]]:
    """Apply `MaskablePPO`'s keywords to the config. Also returns those that stay constant."""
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


def describe_changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    """The keys that differ between two nested sets of settings, or "" if none does."""
    old, new = flat_keys(old), flat_keys(new)
    return "; ".join(
        f"{key} was {old.get(key)!r}, and is now {new.get(key)!r}"
        for key in old | new
        if old.get(key) != new.get(key)
    )


def flat_keys(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            flat_keys(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat
