"""The `dice` command, which gets a SIGTERM when a process ends or a marker file is removed.

The first two arguments name those. So a sweep's run saves and stops even if the sweep is killed.
"""

import runpy
import signal
import sys
from pathlib import Path

from dice_training.machine import when_gone

if __name__ == "__main__":
    parent, marker = sys.argv.pop(1), sys.argv.pop(1)
    when_gone(int(parent), lambda: signal.raise_signal(signal.SIGTERM), Path(marker))
    runpy.run_module("dice_training", run_name="__main__")
