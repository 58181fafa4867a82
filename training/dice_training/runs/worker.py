"""A process that `train` starts to share its work. Its arguments are a pipe, a rank and a size."""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from dice_envs.runtime.imports import trust_code
from dice_training.runs.learning import learn
from dice_training.runs.processes import keep_freed_memory
from dice_training.selfplay.distributed import linked
from dice_training.selfplay.links import Links


def main(pipe: int, rank: int, size: int) -> None:
    keep_freed_memory()
    links = Links(rank, size, [Connection(pipe)])
    # The first process has these failures too, or has ended; either way, it does the reporting.
    with suppress(ConnectionError, FloatingPointError), trust_code(), linked(links) as group:
        learn(None, group)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
