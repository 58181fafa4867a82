"""Training and judging agents for the games of `dice_envs`. Needs the train extra.

Each name is imported on first use, so that only training pays for loading torch.
"""

import sys

import lazy_loader

from dice_training.extras import missing_library
from dice_training.migrations import OldModules

_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    try:
        return _import_name(name)
    except ModuleNotFoundError as error:
        raise ImportError(f"{name} cannot be imported: {missing_library(error)}") from error


sys.meta_path.append(OldModules())
