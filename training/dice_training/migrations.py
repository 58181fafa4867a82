"""All that exists so that the data which earlier releases stored still opens."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Pickles name their classes by module. Each old module is listed with the one that has them now.
MOVED = {
    "exchange.stock": "agents.sb3_loader",
    "network": "networks.plain.agent",
    "by_face.agent": "games.bluffers.networks.by_face.agent",
    "by_face.lens": "games.bluffers.networks.by_face.encoder",
    "replays": "storage.replays",
    "solvers.exploitability": "games.results",
    "solvers.forced_call": "games.bluffers.solvers.forced_call",
    "solvers.solve": "games.results",
    "solvers.strategy": "games.bluffers.solvers.strategy",
    "solvers.turn_search": "games.dwarven.turn_search",
    "games.bluffers.adaptive": "games.bluffers.agents.adaptive",
    "games.bluffers.traits": "games.bluffers.agents.traits",
    "games.bluffers.bid_sequence": "games.bluffers.networks.bid_sequence",
    "games.bluffers.forced_call": "games.bluffers.solvers.forced_call",
    "games.bluffers.strategy": "games.bluffers.solvers.strategy",
    "networks.by_face.agent": "games.bluffers.networks.by_face.agent",
    "networks.by_face.encoder": "games.bluffers.networks.by_face.encoder",
    "networks.by_face.features": "games.bluffers.networks.by_face.features",
    "networks.by_face.policy": "agents.network_policy",
    "networks.own.policy": "agents.network_policy",
    "agents.sb3_policy": "agents.network_policy",
}
RENAMED = {"FaceLens": "FaceEncoder"}
RENAMED |= dict.fromkeys(("FacePolicy", "ModulePolicy", "SeatPolicy"), "NetworkPolicy")

# What earlier releases did, for the keys that their stored configs lack.
WHEN_ABSENT: dict[str, dict[str, Any]] = {
    "ppo": {"network": "plain", "optimizer": "adam", "momentum": 0.9, "kernels": False},
    "selfplay": {
        "pretrained_version": 0,
        "shaping_part": 1.0,
        "population": 0.0,
        "mixed_seats": 0.0,
        "max_idle_turns": None,
    },
}
# What 0.2.0 had and later releases lack: keys of `selfplay`, at the values that had no effect, and
# shipped networks that configs could name.
RETIRED_KEYS: dict[str, Any] = {"survival_pay": 1.0, "table_sizes": [], "off_path_teacher": None}
RETIRED_AGENTS = ("careful", "hasty", "careful_3p", "hasty_3p", "careful_4p", "dwarven_2p_start")
# The keys of a collector's state that checkpoint format 4 renamed.
_COLLECTOR_KEYS = {
    "trajectories": "buffer",
    "secrets": "privileged",
    "lessons": "teacher_games",
}


class OldModules:
    """Finds the modules in `MOVED`. Python asks this finder last, after all others have failed."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith("dice_training."):
            return None
        # Imported only now, since `dice --help` should not wait for `dice_envs`.
        from dice_envs.migrations import Redirects

        return Redirects("dice_training", MOVED, RENAMED).find_spec(name)


def current_config(stored: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A stored config as it would be written today, and by key the values that it loses."""
    config = {**stored, **{name: keys | stored.get(name, {}) for name, keys in WHEN_ABSENT.items()}}
    variants = config["selfplay"].get("variants")
    if variants and config["selfplay"].get("teacher") and "teacher_weight" not in variants[0]:
        # Before that key, a teacher taught only the first variant.
        untaught = [variant | {"teacher_weight": 0.0} for variant in variants[1:]]
        config["selfplay"]["variants"] = [variants[0], *untaught]
    if "algorithm_kwargs" in stored:  # which came after 0.2.0
        return config, {}
    selfplay, evaluation = config["selfplay"], dict(config.get("evaluation", {}))
    lost = _retired_keys_in(selfplay)
    config["selfplay"] = selfplay = {k: v for k, v in selfplay.items() if k not in RETIRED_KEYS}
    if (partners := selfplay.get("partners") or {}).keys() & RETIRED_AGENTS:
        lost["partners"] = list(partners)
        selfplay["partners"] = {k: v for k, v in partners.items() if k not in RETIRED_AGENTS}
    if selfplay.get("teacher") in RETIRED_AGENTS:
        lost["teacher"], selfplay["teacher"] = selfplay["teacher"], None
    if lost and not selfplay.get("teacher"):
        selfplay |= {"teacher_coef": 1.0, "cloning_steps": None}
    if set(judges := evaluation.get("against") or ()) & {*RETIRED_AGENTS}:
        lost["against"], kept = judges, [name for name in judges if name not in RETIRED_AGENTS]
        config["evaluation"] = evaluation | {"against": kept}
    return config, lost


def _retired_keys_in(selfplay: Mapping[str, Any]) -> dict[str, Any]:
    """Those that had an effect."""
    return {k: selfplay[k] for k, idle in RETIRED_KEYS.items() if selfplay.get(k, idle) != idle}


def warn_of_retired(lost: Mapping[str, Any]) -> None:
    """`lost` comes from `current_config`."""
    agents = (*lost.get("partners", ()), *lost.get("against", ()), lost.get("teacher"))
    names = [f"selfplay.{key}" for key in lost if key in RETIRED_KEYS]
    names += [name for name in dict.fromkeys(agents) if name in RETIRED_AGENTS]
    if names:
        warnings.warn(
            f"this run used {', '.join(names)}, which dice-envs no longer has, and goes on "
            "without. selfplay.population and selfplay.variants do such jobs now",
            stacklevel=3,
        )


def current_section_pickle(section: Any, state: dict[str, Any]) -> dict[str, Any]:
    """The state of a pickled config, or of one of its sections, with today's keys."""
    values = {name: field.default for name, field in section.model_fields.items()}
    values |= WHEN_ABSENT.get(section.__name__.lower(), {})
    values |= {key: value for key, value in state["__dict__"].items() if key not in RETIRED_KEYS}
    warn_of_retired(_retired_keys_in(state["__dict__"]))
    private = {name: each.get_default() for name, each in section.__private_attributes__.items()}
    private |= state["__pydantic_private__"] or {}
    for key in RETIRED_KEYS:
        private.get("_defaults", {}).get("selfplay", {}).pop(key, None)
    return state | {"__dict__": values, "__pydantic_private__": private or None}


def load_network(agent: Any, stored: dict[str, Any]) -> None:
    """0.1.0 pickled an agent's encoder, whose record of rules lacks today's fields."""
    vars(agent).update({name: value for name, value in stored.items() if name != "_encoder"})


def current_checkpoint(content: dict[str, Any]) -> dict[str, Any]:
    if content["version"] < 2:
        content["network"] = "plain"
    if content["version"] < 5 and content.get("config"):
        content["config"], content["retired"] = current_config(content["config"])
    for holder in (content, content.get("training", {})):  # a zip, and a run's latest
        if "model" in holder and content["version"] < 4:
            holder["model"] = _training_state_4(holder["model"])
        if "model" in holder and content["version"] < 5:
            # The games in progress had other seats or opponents than the run has now.
            has_changed = content.get("retired", {}).keys() & {"table_sizes", "partners"}
            holder["model"]["new_games"] = bool(has_changed)
            holder["model"]["lifetime"] = holder["model"]["steps"]
    return content


def current_transcript(line: dict[str, Any], seat_result: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 lacks the seat's `reward` and `move_numbers`, which its game's replay gives."""
    return line | {"version": 2, **seat_result} if line["version"] < 2 else line


def shared_transcripts(replay_file: Path) -> Path:
    """Up to 0.2.0, replay files that differed only in their suffix had this one transcript file."""
    return replay_file.with_name(f"{replay_file.stem}.transcripts.jsonl")


def current_policy_weights(weights: Mapping[str, Any]) -> Mapping[str, Any]:
    """A `NetworkPolicy`'s state dict, from a zip of any release."""
    if any(name.startswith("actor_critic.") for name in weights):
        return weights
    return {f"actor_critic.{new}": weights[old] for old, new in _weight_names(weights).items()}


def _training_state_4(state: dict[str, Any]) -> dict[str, Any]:
    old_names = list(state["weights"]["policy"])
    names, optimizer = _weight_names(state["weights"]["policy"]), state["optimizer"]
    if list(names) != old_names:  # the optimiser's state goes by the order of the weights
        places = [str(old_names.index(name)) for name in names]
        optimizer = {str(new): optimizer[old] for new, old in enumerate(places) if old in optimizer}
    return {"overrides": {}, **state} | {
        "weights": {
            network: {new: weights[old] for old, new in names.items()}
            for network, weights in state["weights"].items()
        },
        "optimizer": optimizer,
        "attributes": [{"saved": {}, "lost": []}],
        "collectors": [_collector_4(each) for each in state.get("collectors", ())],
    }


def _collector_4(state: dict[str, Any]) -> dict[str, Any]:
    import numpy as np  # only now, so that importing the package stays fast

    def renamed(values: dict[str, Any]) -> dict[str, Any]:
        return {_COLLECTOR_KEYS.get(key, key): value for key, value in values.items()}

    # One opponent filled all the seats of a game but the learner's, which -1 now marks.
    old = state["opponents"]
    seats = np.where(old["learners"], -1, old["rivals"][:, None])
    opponents = old | {"seats": seats, "members": 0}
    return renamed(state) | {
        "buffer": renamed(state["trajectories"]),
        "variants": [{"games": state["games"], "opponents": opponents, "stall_marks": -1}],
    }


def _weight_names(weights: Mapping[str, Any]) -> dict[str, str]:
    """Each weight's name in format 4, by its earlier name, in the network's present order."""
    if not any(name.startswith("action_net.") for name in weights):  # by_face, or a user's module
        return {name: re.sub(r"^(actor|critic)_layers", r"\1", name) for name in weights}
    depth = len({name.split(".")[2] for name in weights if ".policy_net." in name})
    layers = {"action_net": f"actor.{depth}", "value_net": f"critic.{depth}"}
    for index in range(depth):
        layers[f"mlp_extractor.policy_net.{2 * index}"] = f"actor.{index}"
        layers[f"mlp_extractor.value_net.{2 * index}"] = f"critic.{index}"
    names = {}
    for name in weights:
        part = "shared" if name.endswith(".shared") else "own"
        bare = re.sub(r"parametrizations\.|\.original$|\.0\.shared$", "", name)
        layer, _, kind = bare.rpartition(".")
        if layer:
            names[name] = f"{layers[layer]}.{kind}.{part}"
        elif 0 not in weights[name].shape:  # a critic without hidden dice had an empty matrix
            names[name] = f"privileged.{part}"
    return dict(sorted(names.items(), key=lambda pair: pair[1].partition(".")[0]))
