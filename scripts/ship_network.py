"""Store finished runs of shipped configs in the package. Usage: ship_network.py RUN ..."""

import sys
from pathlib import Path

import numpy as np

from dice_training.storage.archive import read_archive, shipped_file
from dice_training.storage.checkpoints import parse_checkpoint, save_checkpoint
from dice_training.storage.run_folder import RunFolder


def ship(run: Path) -> Path:
    """A run's folder has the name of its config, and so do the weights."""
    content = read_archive(RunFolder(run).latest, "checkpoint")
    path, details = shipped_file(run.name), {key: content[key] for key in ("steps", "config")}
    save_checkpoint(path, parse_checkpoint(content), details, np.float16)
    return path


if __name__ == "__main__":
    for run in sys.argv[1:]:
        print(ship(Path(run)))
