"""All that exists so that the data which earlier releases stored still opens."""

import re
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
    "networks.by_face.policy": "agents.sb3_policy",
    "networks.own.policy": "agents.sb3_policy",
}
RENAMED = {"FaceLens": "FaceEncoder", "FacePolicy": "SeatPolicy", "ModulePolicy": "SeatPolicy"}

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
# The keys of a collector's state that checkpoint format 4 renamed.
_COLLECTOR_KEYS = {
    "trajectories": "buffer",
    "secrets": "privileged",
    "lessons": "teacher_games",
    "off_path_lessons": "off_path_games",
}


class OldModules:
    """Finds the modules in `MOVED`. Python asks this finder last, after all others have failed."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith("dice_training."):
            return None
        # Imported only now, since `dice --help` should not wait for `dice_envs`.
        from dice_envs.migrations import Redirects

        return Redirects("dice_training", MOVED, RENAMED).find_spec(name)


def current_config(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {**stored, **{name: keys | stored.get(name, {}) for name, keys in WHEN_ABSENT.items()}}


def current_section_pickle(section: Any, state: dict[str, Any]) -> dict[str, Any]:
    """The state of a pickled config, or of one of its sections, with the keys added since."""
    defaults = {name: field.default for name, field in section.model_fields.items()}
    defaults |= WHEN_ABSENT.get(section.__name__.lower(), {})
    private = {name: each.get_default() for name, each in section.__private_attributes__.items()}
    return state | {
        "__dict__": defaults | state["__dict__"],
        "__pydantic_private__": state["__pydantic_private__"] or private or None,
    }


def load_network(agent: Any, stored: dict[str, Any]) -> None:
    """0.1.0 pickled an agent's encoder, whose record of rules lacks today's fields."""
    vars(agent).update({name: value for name, value in stored.items() if name != "_encoder"})


def current_checkpoint(content: dict[str, Any]) -> dict[str, Any]:
    if content["version"] < 2:
        content["network"] = "plain"
    if content["version"] < 4:
        if content.get("config"):
            content["config"] = current_config(content["config"])
        for holder in (content, content.get("training", {})):  # a zip, and a run's latest
            if "model" in holder:
                holder["model"] = _training_state_4(holder["model"])
    return content


def current_transcript(line: dict[str, Any], seat_result: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 lacks the seat's `reward` and `move_numbers`, which its game's replay gives."""
    return line | {"version": 2, **seat_result} if line["version"] < 2 else line


def shared_transcripts(replay_file: Path) -> Path:
    """Up to 0.2.0, replay files that differed only in their suffix had this one transcript file."""
    return replay_file.with_name(f"{replay_file.stem}.transcripts.jsonl")


def current_policy_weights(weights: Mapping[str, Any]) -> Mapping[str, Any]:
    """A `SeatPolicy`'s state dict, from a zip of any release."""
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
