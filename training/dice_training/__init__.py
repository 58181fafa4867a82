"""Training and judging agents for the games of `dice_envs`. Needs the train extra.

Each name is imported on first use, so that only training pays for loading torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from dice_envs.runtime.compat import redirect

if TYPE_CHECKING:
    from dice_training.agents.loading import load_agent as load_agent
    from dice_training.config import load_config as load_config
    from dice_training.config import make_config as make_config
    from dice_training.evaluation.exploitability import exploitability as exploitability
    from dice_training.evaluation.matches import play_match as play_match
    from dice_training.evaluation.report import write_report as write_report
    from dice_training.evaluation.tournament import play_tournament as play_tournament
    from dice_training.export.formats import export_onnx as export_onnx
    from dice_training.export.formats import export_zip as export_zip
    from dice_training.games.bluffers.solve import solve as solve
    from dice_training.runs.train import train as train
    from dice_training.selfplay.ppo import SelfPlayPPO as SelfPlayPPO
    from dice_training.storage.replays import read_replays as read_replays
    from dice_training.storage.replays import replay_arrays as replay_arrays
    from dice_training.storage.replays import save_replays as save_replays

_HOMES = {
    "load_agent": "agents.loading",
    "load_config": "config",
    "make_config": "config",
    "play_match": "evaluation.matches",
    "write_report": "evaluation.report",
    "play_tournament": "evaluation.tournament",
    "export_onnx": "export.formats",
    "export_zip": "export.formats",
    "read_replays": "storage.replays",
    "replay_arrays": "storage.replays",
    "save_replays": "storage.replays",
    "train": "runs.train",
    "SelfPlayPPO": "selfplay.ppo",
    "exploitability": "evaluation.exploitability",
    "solve": "games.bluffers.solve",
}
__all__ = list(_HOMES)

# Released pickles name their classes by these modules.
_MOVED = {
    "network": "networks.plain.agent",
    "by_face.agent": "networks.by_face.agent",
    "by_face.lens": "networks.by_face.encoder",
    "replays": "storage.replays",
    "solvers.exploitability": "evaluation.exploitability",
    "solvers.forced_call": "games.bluffers.forced_call",
    "solvers.solve": "games.bluffers.solve",
    "solvers.strategy": "games.bluffers.strategy",
    "solvers.turn_search": "games.dwarven.turn_search",
}
redirect(__name__, _MOVED, renamed={"FaceLens": "FaceEncoder"})

INSTALL_HINT = 'install dice-envs with its train extra, as in: pip install ".[train]"'


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        raise ImportError(f"{name} needs {error.name}; {INSTALL_HINT}") from error
