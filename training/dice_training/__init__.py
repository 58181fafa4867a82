"""Training and judging agents for the games of `dice_envs`. Needs the train extra.

Each name is imported on first use, so that only training pays for loading torch.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dice_training.agents.loading import load_agent as load_agent
    from dice_training.config import Config as Config
    from dice_training.config import load_config as load_config
    from dice_training.config import make_config as make_config
    from dice_training.evaluation.equilibria import solve as solve
    from dice_training.evaluation.exploitability import exploitability as exploitability
    from dice_training.evaluation.matches import MatchResult as MatchResult
    from dice_training.evaluation.matches import Share as Share
    from dice_training.evaluation.matches import play_match as play_match
    from dice_training.evaluation.report import write_report as write_report
    from dice_training.evaluation.tournament import Rating as Rating
    from dice_training.evaluation.tournament import Tournament as Tournament
    from dice_training.evaluation.tournament import play_tournament as play_tournament
    from dice_training.experiments.compare import compare as compare
    from dice_training.experiments.comparison import Comparison as Comparison
    from dice_training.experiments.comparison import Estimate as Estimate
    from dice_training.experiments.comparison import Group as Group
    from dice_training.experiments.sweep import Sweep as Sweep
    from dice_training.experiments.sweep import SweepRun as SweepRun
    from dice_training.experiments.sweep import sweep as sweep
    from dice_training.export.onnx import export_onnx as export_onnx
    from dice_training.export.sb3_zip import export_zip as export_zip
    from dice_training.games.bluffers.bid_sequence import BidSequence as BidSequence
    from dice_training.games.bluffers.strategy import StrategyAgent as StrategyAgent
    from dice_training.games.record import BestResponseSearch as BestResponseSearch
    from dice_training.games.record import BrowserTable as BrowserTable
    from dice_training.games.record import GameRecord as GameRecord
    from dice_training.games.registry import register_record as register_record
    from dice_training.games.results import Exploitability as Exploitability
    from dice_training.games.results import RoundSolution as RoundSolution
    from dice_training.games.results import Solution as Solution
    from dice_training.networks.agent import LearnedAgent as LearnedAgent
    from dice_training.runs.train import Run as Run
    from dice_training.runs.train import train as train
    from dice_training.selfplay.buffer import RolloutBuffer as RolloutBuffer
    from dice_training.selfplay.collector import Step as Step
    from dice_training.selfplay.minibatches import Minibatch as Minibatch
    from dice_training.selfplay.ppo import SelfPlayPPO as SelfPlayPPO
    from dice_training.storage.replays import Replay as Replay
    from dice_training.storage.replays import read_replays as read_replays
    from dice_training.storage.replays import replay_arrays as replay_arrays
    from dice_training.storage.replays import save_replays as save_replays

_HOMES = {
    "load_agent": "agents.loading",
    "Config": "config",
    "load_config": "config",
    "make_config": "config",
    "solve": "evaluation.equilibria",
    "exploitability": "evaluation.exploitability",
    "MatchResult": "evaluation.matches",
    "Share": "evaluation.matches",
    "play_match": "evaluation.matches",
    "write_report": "evaluation.report",
    "Rating": "evaluation.tournament",
    "Tournament": "evaluation.tournament",
    "play_tournament": "evaluation.tournament",
    "export_onnx": "export.onnx",
    "export_zip": "export.sb3_zip",
    "StrategyAgent": "games.bluffers.strategy",
    "BestResponseSearch": "games.record",
    "BrowserTable": "games.record",
    "GameRecord": "games.record",
    "register_record": "games.registry",
    "Exploitability": "games.results",
    "RoundSolution": "games.results",
    "Solution": "games.results",
    "LearnedAgent": "networks.agent",
    "Run": "runs.train",
    "train": "runs.train",
    "SelfPlayPPO": "selfplay.ppo",
    "Replay": "storage.replays",
    "read_replays": "storage.replays",
    "replay_arrays": "storage.replays",
    "save_replays": "storage.replays",
    "BidSequence": "games.bluffers.bid_sequence",
    "RolloutBuffer": "selfplay.buffer",
    "Minibatch": "selfplay.minibatches",
    "Step": "selfplay.collector",
    "compare": "experiments.compare",
    "Comparison": "experiments.comparison",
    "Estimate": "experiments.comparison",
    "Group": "experiments.comparison",
    "sweep": "experiments.sweep",
    "Sweep": "experiments.sweep",
    "SweepRun": "experiments.sweep",
}
__all__ = list(_HOMES)

# Released pickles name their classes by these modules.
_MOVED = {
    "exchange.stock": "agents.sb3_loader",
    "network": "networks.plain.agent",
    "by_face.agent": "networks.by_face.agent",
    "by_face.lens": "networks.by_face.encoder",
    "replays": "storage.replays",
    "solvers.exploitability": "games.results",
    "solvers.forced_call": "games.bluffers.forced_call",
    "solvers.solve": "games.results",
    "solvers.strategy": "games.bluffers.strategy",
    "solvers.turn_search": "games.dwarven.turn_search",
}
_RENAMED = {"FaceLens": "FaceEncoder"}

INSTALL_HINT = 'install dice-envs with its train extra, as in: pip install ".[train]"'


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        raise ImportError(f"{name} needs {error.name}; {INSTALL_HINT}") from error


class _OldModules:
    """The last finder that Python asks. It imports `dice_envs` only then, so `dice` starts fast."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith(f"{__name__}."):
            return None
        from dice_envs.runtime.compat import Redirects

        return Redirects(__name__, _MOVED, _RENAMED).find_spec(name)


sys.meta_path.append(_OldModules())
