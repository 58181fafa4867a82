"""The `dice` command, which gets a SIGTERM when its standard input closes.

So a sweep's run saves and stops even if the process that started it is killed.
"""

import os
import runpy
import signal
import threading


def _stop_when_input_closes() -> None:
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    runpy.run_module("dice_training", run_name="__main__")
