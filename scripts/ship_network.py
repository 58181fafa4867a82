"""Store finished runs of shipped configs in the package. Usage: ship_network.py RUN ..."""

import sys
from pathlib import Path

import numpy as np

from dice_training.agents.shipped import WEIGHTS
from dice_training.storage.archive import SUFFIX, read_archive
from dice_training.storage.checkpoints import checkpoint_agent, save_checkpoint
from dice_training.storage.run_folder import RunFolder


def ship(run: Path) -> Path:
    """A run's folder has the name of its config, and so do the weights."""
    content = read_archive(RunFolder(run).latest, "checkpoint")
    agent, path = checkpoint_agent(content, run.name), WEIGHTS / f"{run.name}{SUFFIX}"
    save_checkpoint(path, agent, {key: content[key] for key in ("steps", "config")}, np.float16)
    return path


if __name__ == "__main__":
    for run in sys.argv[1:]:
        print(ship(Path(run)))
