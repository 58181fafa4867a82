"""A process that `train` starts to share its work. Its argument is its end of a pipe."""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from dice_envs.runtime.imports import trust_code
from dice_training.config import make_config
from dice_training.runs.learning import learn
from dice_training.selfplay.distributed import linked
from dice_training.selfplay.links import Links


def main(connection: Connection) -> None:
    # The first process has these failures too, or has ended; either way, it does the reporting.
    with suppress(ConnectionError, EOFError, FloatingPointError), trust_code():
        rank, values, folder, start, partners = connection.recv()
        config = make_config(values)
        with linked(Links(rank, values["processes"], [connection])) as group:
            learn(config, folder, group, start, partners, progress=False, callbacks=[])


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
