"""All that exists so that the data which earlier releases stored still opens."""

from typing import Any

# Pickles name their classes by module. Each old module is listed with the one that has them now.
MOVED = {
    "exchange.stock": "agents.sb3_loader",
    "network": "networks.plain.agent",
    "by_face.agent": "networks.by_face.agent",
    "by_face.lens": "networks.by_face.encoder",
    "replays": "storage.replays",
    "solvers.exploitability": "games.results",
    "solvers.forced_call": "games.bluffers.solvers.forced_call",
    "solvers.solve": "games.results",
    "solvers.strategy": "games.bluffers.solvers.strategy",
    "solvers.turn_search": "games.dwarven.turn_search",
    "games.bluffers.adaptive": "games.bluffers.agents.adaptive",
    "games.bluffers.traits": "games.bluffers.agents.traits",
    "games.bluffers.belief_search": "games.bluffers.exploiters.belief_search",
    "games.bluffers.bid_sequence": "games.bluffers.networks.bid_sequence",
    "games.bluffers.forced_call": "games.bluffers.solvers.forced_call",
    "games.bluffers.strategy": "games.bluffers.solvers.strategy",
}
RENAMED = {"FaceLens": "FaceEncoder"}


class OldModules:
    """Finds the modules in `MOVED`. Python asks this finder last, after all others have failed."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith("dice_training."):
            return None
        # Imported only now, since `dice --help` should not wait for `dice_envs`.
        from dice_envs.migrations import Redirects

        return Redirects("dice_training", MOVED, RENAMED).find_spec(name)
