"""Training and judging agents for the games of `dice_envs`.

The shipped agents, matches and replays need the agents extra, and the rest needs the train extra.
Each name is imported on first use, so that only training pays for loading torch.
"""

import sys

import lazy_loader

from dice_training.extras import missing_library
from dice_training.migrations import OldModules

_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_IN_AGENTS_EXTRA = (
    *("load_agent", "action_values", "play_match", "play_tournament", "export_minari"),
    *("Replay", "read_replays", "read_transcripts", "replay_arrays", "save_replays"),
)


def __getattr__(name: str) -> object:
    try:
        return _import_name(name)
    except ModuleNotFoundError as error:
        remedy = missing_library(error, "agents" if name in _IN_AGENTS_EXTRA else "train")
        raise ImportError(f"{name} cannot be imported: {remedy}") from error


sys.meta_path.append(OldModules())
